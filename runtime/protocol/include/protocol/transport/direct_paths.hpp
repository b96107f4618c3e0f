#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "protocol/transport/send_log.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// A stream of bytes to a process on another node. No call blocks, and those that return false find it
/// broken.
class direct_connection {
public:
  virtual ~direct_connection() = default;

  virtual send_log& log() = 0;
  /// Whether the handshake is over.
  virtual bool is_open() const = 0;
  virtual bool write(std::span<const char> bytes) = 0;
  /// Appends what has arrived, and goes on with the handshake and with earlier writes.
  virtual bool read(frame_bytes& into) = 0;
};

struct direct_tick {};

/// Decides which of a process's frames for other nodes' processes take a direct connection, and keeps them in
/// order when their path changes.
///
/// A sender marks each change on the path through the nodes: with `direct_started` before its first direct
/// frame, and with `direct_closed` after its last. The second carries all that may not have arrived. So a
/// connection may end at any time, for any reason, and nothing is lost.
class direct_paths {
public:
  static constexpr std::size_t connections_max = 64;
  /// The peer's send log bounds what it may have in flight, so more than this breaks the protocol.
  static constexpr std::size_t incoming_bytes_max = 2 * send_log::capacity;

  struct tuning {
    /// A pair gets a connection when it has exchanged this many frames within one tick.
    std::uint32_t frames_min = 16;
    std::uint64_t bytes_per_acknowledgement = std::uint64_t{32} << 10;
  };

  /// `out` must offer each frame to `try_send` first.
  direct_paths(outbox& out, tuning tuned);

  /// Returns false if the frame is to go through the nodes. Otherwise it leaves with the next `flush`.
  /// `is_node_behind` says that earlier frames for the node have yet to leave this process.
  bool try_send(const frame& out, bool is_node_behind);
  void flush();
  bool has_unflushed() const { return !unflushed_.empty(); }

  /// Show it every frame that did not come on a direct connection. Returns true if it took the frame.
  bool receive(const frame& in, frame_handler deliver);
  /// Without a `connection`, the grant is declined.
  void add(const direct_granted& terms, std::unique_ptr<direct_connection> connection);
  /// Call when the connection to `peer` can be read or written.
  void on_ready(endpoint peer, frame_handler deliver);
  /// From now on, all frames go through the nodes.
  void stop();

  bool is_idle() const { return paths_.empty(); }

private:
  struct path {
    std::uint64_t id = 0;
    std::unique_ptr<direct_connection> connection{};  ///< Null once this side has ended it.
    bool has_started = false;
    bool has_peer_started = false;
    int idle_ticks = 0;
    frame_bytes outgoing{};
    frame_bytes incoming{};
    std::uint64_t delivered = 0;  ///< Bytes of the peer's frames.
    std::uint64_t acknowledged = 0;
  };

  bool is_far_process(endpoint other) const { return other.node != self_.node && !other.is_service(); }
  void count_frame(endpoint peer);
  void deliver_incoming(endpoint peer, path& from, frame_handler deliver);
  void on_closed(endpoint peer, const direct_closed& message, frame_handler deliver);
  void on_gone(endpoint from, const gone& death);
  void on_tick();
  /// Returns true if the path has to be remembered until the peer has closed its side too.
  bool end(endpoint peer, path& ending);
  void close(endpoint peer);

  outbox& out_;
  const endpoint self_;
  const tuning tuned_;
  ticker<direct_tick> tick_;
  std::map<endpoint, path> paths_;
  std::vector<endpoint> unflushed_;
  std::unordered_map<endpoint, std::uint32_t> frames_this_tick_;  ///< Of peers that have no path.
  bool is_stopped_ = false;
};

}  // namespace troupe::detail
