#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "troupe/drawing_options.hpp"

namespace troupe {

namespace detail {
class job_calls;
}

/// The calls that this job has made so far, as `troupe dump --calls` shows them.
class job_graph {
public:
  /// Asks the job's processes for their latest calls. Throws `input_error` if the job is not recorded.
  job_graph();

  /// What `troupe dump --profile` prints.
  std::string profile() const;

  const detail::job_calls& calls() const { return *calls_; }

private:
  std::shared_ptr<const detail::job_calls> calls_;
};

std::string to_dot(const job_graph& job, const drawing_options& options = {});
void save_drawing(const job_graph& job, const std::filesystem::path& file,
                  const drawing_options& options = {});

}  // namespace troupe
