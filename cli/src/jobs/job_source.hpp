#pragma once

#include "admin/jobs.hpp"
#include "admin/target.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::cli {

/// Reads what jobs have recorded: from the head, or if the cluster in `TROUPE_HOME` is stopped, from its
/// database.
class job_source {
public:
  explicit job_source(const detail::observing::target& cluster);

  // `job` may be an application's name, and then its records are the graphs that it serves.
  std::vector<detail::job_record> records(const std::string& job);
  detail::job_calls calls(const std::string& job, std::size_t events_max = SIZE_MAX);

private:
  const std::string& meant_by(const std::string& name);

  std::map<std::string, std::string> meanings_;
  std::filesystem::path database_;
  std::unique_ptr<detail::head_client> head_;
};

}  // namespace troupe::cli
