#pragma once

// What `troupe dump` does with a job's records. It needs no cluster and none of the job's functions. Each
// function throws `input_error`, listing the valid choices, for an option that matches nothing, and for a job
// that ran no graph.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "troupe/detail/call.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/drawing_options.hpp"

namespace troupe::detail {

struct dump_options {
  /// Graphs are numbered from 1, in the order in which they first ran. The default is the last.
  std::optional<int> graph{};
  std::string format = "dot";
  /// The stage defaults to `executed`, or for a diff to `optimized`.
  drawing_options drawing{};
  /// If the job has ended, the state of the calls that had not.
  std::optional<call_state> unfinished{};
};

std::string dump(const std::vector<job_record>& records, const dump_options& options);

/// The same as `dump`, marking how it differs from the other job's last graph of the same name.
std::string dump_against(const std::vector<job_record>& records, const dump_options& options,
                         const std::vector<job_record>& other, const std::string& other_name);

/// What each pass did, as text, or as JSON if that is the format.
std::string dump_report(const std::vector<job_record>& records, const dump_options& options);

struct live_figures {
  std::vector<std::string> nodes{};
  std::string note{};
};

/// Adds the records of a served graph. `figures` is keyed by vertex name, and `route` labels the input.
void add_live_graph(std::vector<job_record>& records, const buffer& stages,
                    const std::map<std::string, live_figures>& figures, const std::string& route);

struct graph_summary {
  std::string title{};
  std::size_t nodes_built = 0;
  std::size_t nodes_executed = 0;
  bool is_compiled = false;
  std::vector<std::string> disabled_passes{};
};

std::vector<graph_summary> list_graphs(const std::vector<job_record>& records);
std::size_t count_graphs(const std::vector<job_record>& records);

}  // namespace troupe::detail
