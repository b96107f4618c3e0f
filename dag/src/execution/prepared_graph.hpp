#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "troupe/detail/compiled_dag.hpp"
#include "troupe/detail/dag/recorder.hpp"

namespace troupe::detail::dag {

/// A DAG that the cluster holds, so that an execution sends only its inputs. It is an execution plan on this
/// process's node, or a compiled DAG in the workers.
class prepared_graph {
public:
  prepared_graph(const history& stages, std::size_t input_count, int max_in_flight,
                 const prepared_graph* replaced);

  /// Whether this process has left the graph's cluster, or a folded call has failed and should be retried.
  bool is_stale();

  /// Returns at once, with every output.
  plan_execution run(std::vector<argument> inputs) const;

private:
  std::uint64_t session_;
  recorder recorder_;
  execution_plan_ptr plan_;
  std::optional<compiled_dag> compiled_dag_;
  std::vector<object> fixed_outputs_;
  std::vector<object> unfinished_folds_;
};

}  // namespace troupe::detail::dag
