#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

#include "base/system.hpp"

#include "links/console.hpp"
#include "links/peer_links.hpp"
#include "node/actor_host.hpp"
#include "node/node.hpp"
#include "services/membership/warden.hpp"

namespace troupe::detail {

/// The head runs the head's services, and any other node a thread that reconnects to the head.
class cluster_seat final : public cluster_part, public warden::surroundings {
public:
  /// Adds the services that concern the cluster. `self` must outlive this.
  cluster_seat(const node_config& config, member& self, router& routes, actor_host& actors);

  void join() override;
  void stop_cluster() override;
  void leave() override;
  void deliver(const frame& out) override { links_.deliver(out); }
  const descriptor& ending() const override { return ending_; }
  bool may_start_anew() const override { return may_start_anew_; }

  bool is_linked(node_id node) override { return routes_.is_alive(service_at(node, port::warden)); }
  void cut(node_id node) override { links_.cut(node); }
  void name_heir(node_id node, node_id heir) override { routes_.on_heir_named(node, heir); }
  void revoke(std::span<const std::uint64_t> serials) override;
  void seek_head() override;
  void end_node(bool start_anew) override;

private:
  void link_to(const member& earlier);
  void keep_seeking(const std::stop_token& stop);
  bool try_head();

  const cluster_config config_;
  member& self_;
  router& routes_;
  actor_host& actors_;
  peer_links links_;
  head_state head_state_;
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
