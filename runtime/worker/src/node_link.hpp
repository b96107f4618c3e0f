#pragma once

#include <map>
#include <memory>
#include <unordered_set>

#include "protocol/transport/channel_multiplexer.hpp"
#include "protocol/transport/direct_paths.hpp"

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

/// A process's outbox. Frames go straight to a worker of the same node, and to a far process that it talks to
/// often. All others go to the node.
class node_link final : public outbox {
public:
  node_link(endpoint self, std::unique_ptr<channel> to_node, channel_multiplexer& channels);

  node_link(node_link&&) = delete;
  ~node_link() override;

  endpoint self() const override { return self_; }
  void post(const frame& out) override;
  void post_after(std::chrono::milliseconds delay, const frame& out) override;

  /// Show it every frame from a channel or a timer. Returns true if it took the frame.
  bool receive(const frame& in, frame_handler deliver);
  /// Sends the frames that can leave now, and reads the direct connections. Says whether anything moved.
  bool poll(frame_handler deliver);
  void flush_connections();
  void on_readable(int fd);
  bool has_connections() const { return !paths_.is_idle(); }
  void close_connections() { paths_.stop(); }

  deadline next_timer() const { return timers_.empty() ? never : timers_.begin()->first; }
  void fire_timers(frame_handler deliver);

  /// Whether frames for `to`, or by default for the node, have yet to leave this process.
  bool has_backlog(endpoint to = {});

  /// The node is on another machine, behind a bridge, and so are its workers.
  bool is_far = false;

private:
  channel* route(const frame& out);
  void transmit(const frame& out, channel& link);
  bool release_held();
  std::unique_ptr<direct_connection> connect(const direct_granted& terms);

  const endpoint self_;
  channel_multiplexer& channels_;
  std::multimap<deadline, frame_bytes> timers_;
  /// Workers that could not be reached directly. They stay on the longer path, which keeps frames in order.
  std::unordered_set<endpoint> indirect_;

  /// By receiver: a frame with objects, and all after it, until the node has their grants. If it overtook
  /// those and this process died, the receiver would hold objects that no directory knows.
  std::map<endpoint, frame_bytes> held_;

  descriptor poller_;  ///< For all the direct connections. Made with the first.
  direct_paths paths_{*this, {}};
  deadline flushed_at_{};
};

}  // namespace troupe::detail
