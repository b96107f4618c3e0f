#pragma once

// A deadlock probe asks one endpoint after another what blocks a wait point. A point that can make progress,
// or might, gives no answer, and the probe ends there.

#include "protocol/wire/message.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

enum class wait_kind : std::uint8_t {
  wait,       ///< A thread in `get` or `wait`.
  result,     ///< A pending object.
  call,       ///< At a worker; the id is its caller and serial.
  reader,     ///< Whoever must read a stream for its generator to go on.
  worker,     ///< All that a worker is running.
  actor,      ///< An actor that is not up yet.
  room,       ///< `needs`, on any node that suits.
  room_here,  ///< `needs`, on this node.
  process,    ///< All that a process does. Only explanations go there.
};

struct wait_point {
  wait_kind kind{};
  endpoint at{};
  object_id id{};
  demand needs{};

  friend bool operator==(const wait_point&, const wait_point&) = default;
};

struct blockage {
  std::string label{};  ///< For people; empty for a point that only passes the probe on.
  /// The point cannot make progress until one of these does.
  std::vector<wait_point> blockers{};
  std::int64_t since_ns = 0;  ///< Of a wait, by the wall clock.

  friend bool operator==(const blockage&, const blockage&) = default;
};

struct wait_probed {
  wait_point point{};
  std::uint64_t probe = 0;
};

struct wait_explained {
  wait_probed question{};
  blockage found{};
};

}  // namespace troupe::detail
