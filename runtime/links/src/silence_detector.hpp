#pragma once

#include <chrono>
#include <memory>

namespace caf {
class actor_system;
}

namespace troupe::detail {

inline constexpr std::chrono::milliseconds heartbeat_interval{700};

/// Closes a connection whose other side is frozen or cut off.
///
/// It counts checks at which nothing had arrived, where CAF would compare clocks. No check runs while this
/// process is paused, so a pause of its own is not taken for the silence of all the others.
class silence_detector {
public:
  static constexpr int silent_checks_max = 6;

  explicit silence_detector(caf::actor_system& system);

  void check();

private:
  struct state;
  caf::actor_system& system_;
  std::shared_ptr<state> state_;  ///< Only CAF's network thread touches it.
};

}  // namespace troupe::detail
