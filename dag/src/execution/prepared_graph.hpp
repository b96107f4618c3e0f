#pragma once

#include <cstdint>
#include <vector>

#include "troupe/detail/dag/graph.hpp"
#include "troupe/detail/dag/recorder.hpp"

namespace troupe::detail::dag {

/// A DAG that this process's node holds as a routine, so that an execution sends only its inputs.
class prepared_graph {
public:
  prepared_graph(const graph& dag, std::size_t input_count);

  /// Whether the cluster that it was prepared on is no longer this process's.
  bool stale() const;

  /// Returns the root's result at once, pending.
  object run(std::vector<argument> inputs) const;

private:
  std::uint64_t session_;
  recorder recorder_;
  object routine_;
  object root_handle_;  ///< The result of every execution, if the root is an actor.
};

}  // namespace troupe::detail::dag
