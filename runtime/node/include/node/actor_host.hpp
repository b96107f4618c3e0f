#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "node/router.hpp"
#include "services/hosting/catalog.hpp"

namespace caf {
class actor;
class actor_system;
class actor_system_config;
class message;
class resumable;
}  // namespace caf

namespace troupe::detail {

/// A node's CAF actor system. Each service runs in an actor of its own, which feeds it frames and keeps its
/// timers.
class actor_host final : public service_host {
public:
  using network_setup = std::function<void(caf::actor_system_config&)>;

  /// Without a `set_up_network`, the system cannot link to others.
  actor_host(router& routes, const network_setup& set_up_network);
  ~actor_host();

  void add(port at, pace speed, const factory& make) override;
  void deliver(const frame& in);
  /// Waits for the services to handle what they have been sent, then destroys them.
  void stop();

  caf::actor_system& system();

private:
  struct state;
  std::unique_ptr<state> state_;
};

/// While one exists, the quick actors that this thread wakes are run by this thread. That spares a hand-off,
/// which would cost more than the work.
class inline_actors {
public:
  inline_actors();
  inline_actors(const inline_actors&) = delete;
  inline_actors& operator=(const inline_actors&) = delete;
  ~inline_actors();

  /// Call this holding no lock.
  void run();

  /// Sends to a quick actor.
  static void send(const caf::actor& to, caf::message content);

private:
  class unit;
  std::vector<std::pair<caf::resumable*, caf::actor_system*>> woken_;
};

}  // namespace troupe::detail
