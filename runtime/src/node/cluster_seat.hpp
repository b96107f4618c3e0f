#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "base/system.hpp"
#include "head/member_ledger.hpp"
#include "membership/warden.hpp"
#include "node/actor_host.hpp"
#include "node/console.hpp"
#include "node/node.hpp"
#include "node/peer_links.hpp"

namespace troupe::detail {

/// What a node of a cluster has and a private one lacks: its links, the head's services if it is the head,
/// and otherwise a thread that finds the head again.
class cluster_seat final : public warden::surroundings {
public:
  /// `self` must outlive this.
  cluster_seat(cluster_config config, member& self, router& routes, actor_host& actors);
  cluster_seat(const cluster_seat&) = delete;
  cluster_seat& operator=(const cluster_seat&) = delete;
  ~cluster_seat() = default;

  /// Adds the services that concern the cluster.
  void start();
  /// Returns once every other node knows this one.
  void join();
  void stop_cluster();
  /// Call once the node's processes have ended, and before its services do.
  void leave();

  void deliver(const frame& out) { links_.deliver(out); }
  const descriptor& ending() const { return ending_; }
  bool may_start_anew() const { return may_start_anew_; }

  bool is_linked(node_id node) override { return routes_.is_alive(service_at(node, port::warden)); }
  void cut(node_id node) override { links_.cut(node); }
  void name_heir(node_id node, node_id heir) override { routes_.on_heir_named(node, heir); }
  void revoke(std::span<const std::uint64_t> serials) override;
  void seek_head() override;
  void end_node(bool start_anew) override;

private:
  void add_head_services();
  void link_to(const member& earlier);
  void keep_seeking(const std::stop_token& stop);
  bool try_head();

  const cluster_config config_;
  member& self_;
  router& routes_;
  actor_host& actors_;
  peer_links links_;
  std::optional<member_ledger> ledger_;
  std::vector<std::uint64_t> revoked_at_start_;
  console* requests_ = nullptr;
  std::atomic<node_id> head_{};
  descriptor ending_;
  std::atomic<bool> is_ending_ = false;
  std::atomic<bool> may_start_anew_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool lacks_head_ = false;
  std::string last_refusal_;  ///< The seeker's alone.
  std::jthread seeker_;
};

}  // namespace troupe::detail
