#pragma once

#include <deque>

#include "actors/messages/applications.hpp"
#include "worker/loop_client.hpp"

namespace troupe::detail {

/// The calls of one request. The ingress makes them itself, without its node or a controller. The destructor
/// cancels the calls that have not finished.
class route_run {
public:
  /// `on_resolved` is called on any thread for each of `awaited`.
  route_run(loop_client& calls, const job_terms& job, const route_spec& route, std::vector<argument> inputs,
            std::uint64_t affinity, std::shared_ptr<listener> on_resolved);
  route_run(route_run&&) = delete;
  ~route_run();

  /// The outputs, or a stream's next item.
  std::span<const object> awaited() const { return awaited_; }

  bool is_ready() const;
  bool has_stream_ended() const;
  void next_item();
  /// The name of the deployment or actor that the first failure came from, or empty.
  std::string failed_part(const route_spec& route) const;

  std::vector<traced_step> steps(const route_spec& route) const;

private:
  void listen();

  loop_client& calls_;
  std::shared_ptr<listener> on_resolved_;
  std::vector<object> results_;  ///< One for each step.
  std::vector<object> awaited_;
  std::deque<object> later_items_;
};

}  // namespace troupe::detail
