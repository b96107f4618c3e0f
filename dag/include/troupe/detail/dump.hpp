#pragma once

// What `troupe dump` does with a job's records. It needs no cluster and none of the job's functions.

#include <optional>
#include <string>
#include <vector>

#include "troupe/detail/job.hpp"

namespace troupe::detail {

struct dump_options {
  /// Graphs are numbered from 1, in the order in which they first ran. The default is the last.
  std::optional<int> graph{};
  /// The name of the node to draw with all it depends on, or empty for the whole graph.
  std::string root{};
  std::string stage = "executed";  ///< Or `built`.
  std::string format = "dot";      ///< Or `svg`, `png` or `json`.
};

/// The bytes of the drawing. Throws `input_error`, listing the valid choices, for an option that matches
/// nothing, and for a job that ran no graph.
std::string dump(const std::vector<job_record>& records, const dump_options& options);

}  // namespace troupe::detail
