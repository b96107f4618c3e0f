#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/machine/address.hpp"
#include "base/machine/credentials.hpp"
#include "node/router.hpp"
#include "troupe/errors.hpp"

namespace caf {
class actor_system;
class actor_system_config;
}  // namespace caf

namespace troupe::detail {

/// The other side has shown a certificate, so it is not the network that keeps this one out.
struct handshake_error : error {
  using error::error;
};

class socket_receiver;

/// A node's links to the others: CAF's remote messaging, always over mutual TLS.
///
/// Of two nodes, the one that joined later dials, except that the members dial a new head. A link that breaks
/// is never made again, so what was sent on it either arrived in order or is followed by `gone`.
class peer_links {
public:
  enum class role : std::uint8_t { admin_client, member, head };
  enum class reception : std::uint8_t {
    linked,
    lost,      ///< The two nodes were linked before, and a link is never made twice.
    expelled,  ///< Like `lost`, and the head has declared this node dead.
    refused,
    full,  ///< The dialled node has too few descriptors left.
  };
  struct dialled {
    node_id node;
    reception result;
  };

  static void configure(const std::filesystem::path& credentials, caf::actor_system_config& config);

  /// A member or head passes the `host` that it will listen on, and its `cpus`.
  peer_links(caf::actor_system& system, router& routes, role own, const std::string& host = {},
             double cpus = 0);
  ~peer_links();

  /// Returns the port, which the system picks if `at` has 0.
  std::uint16_t listen(const address& at);
  /// Throws unless a node of this cluster with the `wanted` role answers within a few seconds.
  dialled dial(const address& to, role wanted);

  /// The service that makes direct connections. Only for a member or a head.
  std::unique_ptr<service> make_connector(outbox& out, socket_receiver& processes);

  /// Queues the frame. All frames queued for a node leave as one batch, without waiting for a timer.
  void deliver(const frame& out);
  /// Ends the link at both sides, and refuses any later link to that node.
  void cut(node_id node);
  void expel(node_id node);
  void cut_revoked();
  /// Reads the file anew, and cuts off the admin clients but `spared`.
  void on_credentials_replaced(node_id spared);
  std::vector<node_id> linked_nodes();
  /// The identity of this node, or of a node or admin client that dialled it. Empty for any other.
  credential_identity identity_at(node_id node);
  void stop();

private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace troupe::detail
