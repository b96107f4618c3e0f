#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

#include "troupe/detail/dag/history.hpp"

namespace troupe::detail::dag {

/// Returns the absolute path. Throws `input_error` if the folder cannot be made.
std::filesystem::path make_dump_folder(const std::filesystem::path& folder);

/// The drawings of one graph in the folder `TROUPE_DUMP`. The executed stage and the viewer are written when
/// the graph is dropped or the job ends, and at most once a second while the graph keeps running.
class dump_files {
public:
  /// Writes the report and the other stages. Throws `input_error` if the folder cannot be written.
  dump_files(const std::filesystem::path& folder, history stages, std::string_view hash);
  dump_files(dump_files&&) = delete;
  ~dump_files();

  /// `run` may be pending.
  void replace_run(object run);

  class writer;

private:
  std::shared_ptr<writer> writer_;
};

/// Writes `stem`.dot, and `stem`.svg unless that is too large to lay out.
void write_stage(const std::filesystem::path& stem, const graph_record& record, const std::string& stage);

}  // namespace troupe::detail::dag
