#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/machine/address.hpp"
#include "base/machine/credentials.hpp"
#include "node/router.hpp"

namespace caf {
class actor_system;
class actor_system_config;
}  // namespace caf

namespace troupe::detail {

/// A node's links to the others: CAF's remote messaging, always over mutual TLS.
///
/// Of two nodes, the one that joined later dials, except that the members dial a new head. A link that breaks
/// is never made again, so what was sent on it either arrived in order or is followed by `gone`.
class peer_links {
public:
  enum class role : std::uint8_t { admin_client, member, head };
  enum class reception : std::uint8_t {
    linked,
    lost,      ///< The two have been linked before.
    expelled,  ///< The same, and the head has declared this node dead.
    refused,
    full,  ///< It has too few descriptors left.
  };
  struct dialled {
    node_id node;
    reception result;
  };

  static void configure(const std::filesystem::path& credentials, caf::actor_system_config& config);

  /// A node gives the host that it will listen on.
  peer_links(caf::actor_system& system, router& routes, role own, const std::string& host = {});
  ~peer_links();

  /// Returns the port, which the system picks if `at` has 0.
  std::uint16_t listen(const address& at);
  /// Once it is `linked`, frames can flow both ways. Throws if no node of this cluster with that role answers
  /// in a few seconds.
  dialled dial(const address& to, role wanted);

  /// Whatever is waiting for a node when its turn comes goes at once; nothing waits for a timer.
  void deliver(const frame& out);
  /// Ends the link at both sides, and lets none be made.
  void cut(node_id node);
  void expel(node_id node);
  /// Cuts the links that were made with credentials that have since been revoked.
  void cut_revoked();
  /// Of a node or admin client that has dialled this one, or of this one itself. Empty for any other.
  credential_identity identity_at(node_id node);
  void stop();

private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace troupe::detail
