#pragma once

#include "head/database.hpp"
#include "head/messages.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail {

/// The jobs of a cluster, with their output and records, across restarts of the head.
class job_history {
public:
  /// Jobs that were running when the head last stopped become failed.
  explicit job_history(const std::filesystem::path& path);

  void add(const std::string& name, const std::vector<std::string>& arguments, const std::string& parent);
  void finish(const job_info& job);

  /// By name, unique prefix or `last`. Throws `input_error`.
  job_info find(const std::string& job);
  std::vector<job_info> all();

  void append_output(const std::string& name, int stream, const buffer& bytes);
  /// Up to about a megabyte from after `position`.
  output_page read_output(const std::string& job, std::int64_t position);

  void set_record(const std::string& name, const record_made& record);
  std::vector<job_record> records(const std::string& job);

private:
  database database_;
};

}  // namespace troupe::detail
