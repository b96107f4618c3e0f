#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "base/system.hpp"

#include "links/head_caller.hpp"
#include "links/peer_links.hpp"
#include "node/actor_host.hpp"
#include "node/node.hpp"
#include "services/membership/membership_agent.hpp"

namespace troupe::detail {

/// A node's cluster part. On the head it runs the head's services, and elsewhere a reconnect thread.
class cluster_client final : public cluster_part, public membership_agent::environment_hooks {
public:
  /// `self` must outlive this object.
  cluster_client(const node_config& config, member& self, router& routes, actor_host& actors);

  void start(socket_receiver& processes) override;
  void join() override;
  void stop_cluster() override;
  void leave() override;
  void deliver(const frame& out) override { links_.deliver(out); }
  const descriptor& ending() const override { return ending_; }
  bool may_start_anew() const override { return may_start_anew_; }

  bool is_linked(node_id node) override { return routes_.is_alive(service_at(node, port::membership_agent)); }
  void cut(node_id node) override { links_.cut(node); }
  void name_drain_target(node_id node, node_id drain_target) override {
    routes_.on_drain_target_named(node, drain_target);
  }
  void revoke(std::span<const std::uint64_t> serials) override;
  void reconnect_to_head() override;
  void end_node(bool start_anew) override;

private:
  void link_to(const member& earlier);
  void keep_reconnecting(const std::stop_token& stop);
  peer_links::dialled dial_head();
  bool try_head();

  const cluster_config config_;
  const std::vector<port> extensions_;
  member& self_;
  router& routes_;
  actor_host& actors_;
  peer_links links_;
  head_state head_state_;
  head_caller* requests_ = nullptr;
  std::atomic<node_id> head_{};
  descriptor ending_;
  std::atomic<bool> is_ending_ = false;
  std::atomic<bool> may_start_anew_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool lacks_head_ = false;
  std::string last_refusal_;  ///< Only the reconnect thread touches this.
  std::jthread reconnect_thread_;
};

}  // namespace troupe::detail
