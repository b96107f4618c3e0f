#pragma once

#include <memory>
#include <mutex>

#include "binding/input_list.hpp"
#include "execution/prepared_graph.hpp"
#include "troupe/plan.hpp"

namespace troupe::detail::dag {

/// The untyped core of a plan. Any thread may use it, in any session.
class program {
public:
  /// `inputs` is null if the root depends on none. `max_in_flight` counts only if the last stage is compiled.
  program(history stages, std::shared_ptr<const input_list> inputs, int max_in_flight = 0);

  const history& stages() const { return stages_; }
  std::vector<argument> accept(std::span<const given_input> inputs) const;
  /// Hands the graph to the cluster, unless that has it already.
  std::shared_ptr<const prepared_graph> prepared() const;
  std::vector<object> execute(std::span<const given_input> inputs) const;
  /// With the latest execution that was timed, if that finishes within a second.
  graph_record with_latest_run() const;

private:
  const history stages_;
  const std::shared_ptr<const input_list> inputs_;
  const std::size_t input_count_;
  const int max_in_flight_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<prepared_graph> prepared_;
  mutable object latest_timings_;
};

}  // namespace troupe::detail::dag
