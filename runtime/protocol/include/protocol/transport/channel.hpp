#pragma once

#include <deque>
#include <memory>

#include "protocol/transport/local_socket.hpp"
#include "protocol/transport/ring.hpp"
#include "protocol/wire/frame.hpp"

namespace troupe::detail {

/// Carries frames between two processes of one node: a ring each way, and a socket for wake-ups and for
/// noticing death. Sending never blocks: overflow waits in a backlog, which the protocols above bound.
class channel {
public:
  /// Null if nobody listens there.
  static std::unique_ptr<channel> connect(endpoint listener, endpoint self);

  enum class side : bool { connecting, accepting };
  /// Throws unless `memory` is a channel's.
  channel(descriptor socket, const descriptor& memory, side role);

  void send(const frame& out);
  /// Delivers the whole frames that have arrived and sends more of the backlog. Says whether anything moved.
  bool poll(frame_handler deliver);
  bool has_backlog() const { return sent_ < outgoing_.size(); }
  std::size_t backlog_bytes() const { return outgoing_.size() - sent_; }
  /// Drops the backlog and hangs up, which both sides then notice.
  void break_off();

  /// While it is paused nothing is read, so what the other side sends piles up there.
  bool is_paused = false;

  /// Asks to be woken through the socket. Returns false if there is work already.
  bool fall_asleep();
  void wake_up();
  /// Empties the socket. Returns false if the other side has hung up.
  bool clear_wakeups();

  /// The oldest pair that the other side has passed through the socket. Call it once for each, when a frame
  /// that was sent after the pair says so.
  descriptor_pair take_passed();

  const descriptor& socket() const { return socket_; }

private:
  bool flush(bool is_quiet = false);
  void wake_other_side();

  descriptor socket_;
  mapping memory_;
  ring_writer writer_;
  ring_reader reader_;
  frame_bytes outgoing_;
  std::size_t sent_ = 0;  ///< Of `outgoing_`.
  frame_bytes incoming_;
  std::deque<descriptor_pair> passed_;
  bool is_broken_off_ = false;
};

}  // namespace troupe::detail
