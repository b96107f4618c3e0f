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

/// A node's CAF actor system. Each service has its own actor, which feeds it frames and runs its timers.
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

/// While an instance exists, this thread itself runs the quick actors that it wakes. That saves a hand-off to
/// another thread, which would cost more than the work.
class inline_actors {
public:
  inline_actors();
  inline_actors(inline_actors&&) = delete;
  ~inline_actors();

  /// Runs the woken actors. The caller must hold no lock.
  void run();

  static void send(const caf::actor& to, caf::message content);

private:
  class unit;
  std::vector<std::pair<caf::resumable*, caf::actor_system*>> woken_;
};

}  // namespace troupe::detail
