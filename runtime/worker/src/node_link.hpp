#pragma once

#include <map>
#include <memory>
#include <unordered_set>

#include "protocol/transport/channel_multiplexer.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// What a process gets by greeting its node.
struct admission {
  endpoint self;
  std::unique_ptr<channel> to_node;
  descriptor store_memory;
  descriptor socket{};  ///< A duplicate of `to_node`'s socket.
};

/// `as` is a worker's endpoint, or empty for a program. Throws if the node is absent or refuses the process.
admission greet_node(node_id node, endpoint as);

/// A process's outbox. Frames for a worker of the same node go straight to it, and all others to the node.
class node_link final : public outbox {
public:
  node_link(endpoint self, std::unique_ptr<channel> to_node, channel_multiplexer& channels);

  endpoint self() const override { return self_; }
  void post(const frame& out) override;
  void post_after(std::chrono::milliseconds delay, const frame& out) override;

  deadline next_timer() const { return timers_.empty() ? never : timers_.begin()->first; }
  void fire_timers(frame_handler deliver);

  /// Whether frames for `to`, or by default for the node, have yet to leave this process.
  bool has_backlog(endpoint to = {});

private:
  channel* route(const frame& out);

  const endpoint self_;
  channel_multiplexer& channels_;
  std::multimap<deadline, frame_bytes> timers_;
  /// Workers that could not be reached directly. They stay on the longer path, which keeps frames in order.
  std::unordered_set<endpoint> indirect_;
};

}  // namespace troupe::detail
