#pragma once

#include <memory>

#include "calls/lane.hpp"

namespace troupe::detail {

/// How actors/ plugs into the runtime below it. It sets these before `main` in every executable that uses it.
struct actor_extension {
  std::unique_ptr<lane_set> (*make_lanes)(caller&) = nullptr;
  /// For the ports `supervisor`, `controller` and `applications`.
  std::unique_ptr<service> (*make_service)(port, outbox&) = nullptr;
  /// Makes a detached thing again, in a program that the head has started for that.
  void (*carry_out_will)(std::int64_t number) = nullptr;
};

inline constinit actor_extension installed_actors;

}  // namespace troupe::detail
