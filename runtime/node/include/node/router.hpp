#pragma once

#include <functional>
#include <mutex>

#include "node/death_watch.hpp"

namespace troupe::detail {

/// Forwards each frame to a service, a local process or another node, and answers `watch`. Thread-safe.
class router {
public:
  /// Each function only queues the frame, and drops it if the receiver does not exist.
  struct exits {
    std::function<void(const frame&)> to_service;
    std::function<void(const frame&)> to_process;
    std::function<void(const frame&)> to_node;
    /// Called when the link to a node becomes congested, and when it clears.
    std::function<void(node_id, bool)> on_congestion{};
  };

  router(node_id self, exits ways) : self_{self}, exits_{std::move(ways)}, deaths_{self} {}

  node_id self() const { return self_; }
  void route(const frame& message);

  template <class Message>
  void send(endpoint from, endpoint to, const Message& message) {
    route({.kind = kind_of<Message>, .from = from, .to = to, .body = pack(message).bytes.span()});
  }
  /// Sends a message from the router itself to one of this node's services.
  template <class Message>
  void tell(port service, const Message& message) {
    send(service_at(self_, port::router), service_at(self_, service), message);
  }

  bool is_alive(endpoint target);
  void on_process_started(endpoint process);
  void on_process_ended(endpoint process, const std::string& reason);
  void on_node_linked(node_id node);
  void on_drain_target_named(node_id node, node_id drain_target);
  void set_congested(node_id node, bool is_congested) const {
    if (exits_.on_congestion) exits_.on_congestion(node, is_congested);
  }
  /// Notifies the watchers and the membership agent.
  void on_node_lost(node_id node);

private:
  /// Runs `change` under the lock, and sends the notices that it returns outside it. True if there were any.
  bool update(function_ref<death_watch::notices()> change);

  const node_id self_;
  const exits exits_;
  std::mutex mutex_;
  death_watch deaths_;
};

}  // namespace troupe::detail
