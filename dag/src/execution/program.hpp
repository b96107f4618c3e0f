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
  /// `inputs` is null if the root reads no input. `max_in_flight` applies only to a compiled DAG.
  program(history stages, std::vector<graph_pass> passes, std::shared_ptr<const input_list> inputs,
          int max_in_flight = 0);

  const history& stages() const { return stages_; }
  /// With cached steps, each execution has stages of its own.
  history latest_stages() const;
  std::vector<argument> accept(std::span<const given_input> inputs) const;
  /// Sends the graph to the cluster, unless the cluster has it already.
  std::shared_ptr<const prepared_graph> prepared() const;
  std::vector<object> execute(std::span<const given_input> inputs) const;
  /// The stages, and the figures of the latest timed execution if it finishes within a second.
  graph_record with_latest_run() const;

private:
  const history stages_;
  const std::vector<graph_pass> passes_;  ///< Empty unless they run again for each execution.
  const std::shared_ptr<const input_list> inputs_;
  const std::size_t input_count_;
  const int max_in_flight_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<prepared_graph> prepared_;
  mutable object latest_timings_;
  mutable std::optional<history> latest_stages_;  ///< Without payloads, so that it keeps no result alive.
};

}  // namespace troupe::detail::dag
