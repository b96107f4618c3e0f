#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "node/address.hpp"
#include "node/router.hpp"

namespace caf {
class actor_system;
class actor_system_config;
}  // namespace caf

namespace troupe::detail {

/// A node's links to the others: CAF's remote messaging, always over mutual TLS.
///
/// Of two nodes, the one that joined later dials. A link that breaks is never made again, so what was sent on
/// it either arrived in order or is followed by `gone`.
class peer_links {
public:
  static void configure(caf::actor_system_config& config, const std::filesystem::path& credentials);

  /// `on_lost` is called on any thread.
  peer_links(caf::actor_system& system, router& routes, std::function<void(node_id)> on_lost);
  ~peer_links();

  /// Returns the port, which the system picks if `at` has 0.
  std::uint16_t listen(const address& at);
  /// Returns once frames can flow both ways. Throws if no node of this cluster answers in a few seconds.
  node_id dial(const address& to);

  /// Whatever is waiting for a node when its turn comes goes as one message; nothing waits for a timer.
  void deliver(const frame& out);
  void stop();

private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace troupe::detail
