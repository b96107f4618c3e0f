#pragma once

#include <map>

#include "protocol/messages/calls.hpp"

namespace troupe::detail {

/// The shortest time that a call and its reply have taken to travel, for each other node.
class round_trips {
public:
  explicit round_trips(const outbox& clock) : clock_{clock} {}

  /// Only for a call that can queue behind no other of its caller's.
  void on_sent_alone(node_id to, std::uint64_t serial) {
    timed_ = {to, serial};
    sent_at_ = clock_.now();
  }

  void on_reply(node_id from, const reply_message& reply) {
    if (std::pair{from, reply.serial} != timed_) return;
    timed_ = {};
    const duration taken = clock_.now() - sent_at_ - std::chrono::nanoseconds{reply.duration_ns};
    duration& shortest = shortest_.try_emplace(from, taken).first->second;
    shortest = std::min(shortest, taken);
  }

  void forget(node_id lost) { shortest_.erase(lost); }

  /// Whether saving one round trip is worth the messages that forwarding a result adds.
  bool is_long(node_id to) const {
    const auto found = shortest_.find(to);
    return found != shortest_.end() && found->second >= 100us;
  }

private:
  using duration = deadline::duration;

  const outbox& clock_;
  std::pair<node_id, std::uint64_t> timed_{};
  deadline sent_at_{};
  std::map<node_id, duration> shortest_;
};

}  // namespace troupe::detail
