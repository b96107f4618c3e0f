#pragma once

// A message is any plain struct. Its kind is a hash of its name, so modules add their own without a registry.

#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "protocol/wire/frame.hpp"
#include "protocol/wire/layout.hpp"
#include "troupe/detail/encoding.hpp"
#include "troupe/detail/invariant.hpp"

namespace troupe::detail {

template <class Message>
inline constexpr message_kind kind_of = kind_named(last_identifier(type_name<Message>));

template <class Message>
value pack(const Message& message) {
  list_wire_type<Message>();
  return encode(message, large_values::on_heap);
}

/// `objects` are the frame's, as `object_table::import` returns them.
template <class Message>
Message unpack(const frame& in, const std::vector<object>& objects = {}) {
  list_wire_type<Message>();
  return decode<Message>({.bytes = buffer::copy_of(in.body), .refs = objects});
}

/// Calls `receiver.on(from, message)` if the frame is one of `Messages`, and says whether it was.
template <class... Messages, class Receiver>
bool dispatch(Receiver& receiver, const frame& in, const std::vector<object>& objects = {}) {
  return ((in.kind == kind_of<Messages> && (receiver.on(in.from, unpack<Messages>(in, objects)), true)) ||
          ...);
}

/// Sent to an endpoint, but answered by routers: with `gone` once it has ended, or at once if it has already.
struct watch {};

/// Comes from the watched endpoint, after everything else that it sent.
struct gone {
  std::string reason{};  ///< Completes a sentence about the endpoint: "was killed by signal 9".
  /// The endpoint's whole node was lost, so its last messages may be lost too.
  bool with_node = false;
  node_id drain_target{};  ///< If the node was drained, the node that has its objects now.
};

/// A state machine's only way to act. It has no thread, socket or clock of its own, so the same code runs in
/// a node, in a program and in a simulation.
class outbox {
public:
  virtual ~outbox() = default;

  virtual endpoint self() const = 0;
  virtual void post(const frame& out) = 0;
  /// Time passes by sending oneself a message.
  virtual void post_after(std::chrono::milliseconds delay, const frame& out) = 0;

  /// On the clock of `post_after`. In a node it leaves out the time for which the process was paused.
  virtual deadline now() const { return steady::now(); }
  /// On the clock that the machine's processes share.
  virtual deadline machine_time() const { return now(); }

  endpoint local(port service) const { return service_at(self().node, service); }

  /// For messages without objects. The others go through `object_table::send`.
  template <class Message>
  void send(endpoint to, const Message& message) {
    const value body = pack(message);
    invariant(body.refs.empty(), "objects are sent through their table");
    post({.kind = kind_of<Message>, .from = self(), .to = to, .body = body.bytes.span()});
  }

  template <class Message>
  void remind(std::chrono::milliseconds delay, const Message& message) {
    post_after(delay,
               {.kind = kind_of<Message>, .from = self(), .to = self(), .body = pack(message).bytes.span()});
  }
};

/// A state machine that lives in a node. It gets one frame at a time.
class service {
public:
  virtual ~service() = default;
  virtual void receive(const frame& in) = 0;
};

/// A timer that is armed on demand, at most once at a time, so that an idle owner is never woken.
template <class Message>
class ticker {
public:
  ticker(outbox& out, std::chrono::milliseconds period) : out_{out}, period_{period} {}

  /// `later` lengthens this one period.
  void arm(std::chrono::milliseconds later = {}) {
    if (!std::exchange(armed_, true)) out_.remind(period_ + later, Message{});
  }
  bool is_armed() const { return armed_; }
  void fired() { armed_ = false; }

private:
  outbox& out_;
  std::chrono::milliseconds period_;
  bool armed_ = false;
};

/// To the router: count this process as gone, although its socket stays open.
struct leaving {};

}  // namespace troupe::detail
