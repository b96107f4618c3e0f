#pragma once

#include <map>
#include <memory>

#include <filesystem>
#include "connections.hpp"
#include "membership/membership.hpp"
#include "node/router.hpp"
#include "node/send_logs.hpp"
#include "process.hpp"
#include "protocol/messages/scheduling.hpp"
#include "services/membership/membership_agent.hpp"

namespace troupe::simulation {

class cluster;

/// A node with its real router and services. Only the launcher and the disk are stand-ins.
class node final : membership_agent::environment_hooks, membership::environment_hooks {
public:
  node(cluster& whole, const member& self);
  node(const node&) = delete;
  node& operator=(const node&) = delete;
  ~node();

  node_id id() const { return routes_.self(); }
  cluster& whole() const { return cluster_; }
  bool is_alive() const { return is_alive_; }
  router& routes() { return routes_; }
  std::span<std::byte> arena() { return arena_; }

  process& start_process(endpoint self, const job_terms& job);
  void end_process(endpoint which);
  std::vector<process*> processes() const;
  /// From a process, by the path that a real one would take.
  void post_from_process(const frame& out);
  void hand_over(endpoint to, const direct_granted& terms);
  void crash();
  /// Throws unless every service has let go of everything.
  void require_idle() const;

private:
  class service_outbox;

  class disk;
  class connector;

  struct slot {
    std::unique_ptr<service_outbox> out;
    std::unique_ptr<service> machine;
    queue mailbox;
    const char* name = "";
    std::function<bool()> is_idle{};
  };

  struct line {
    std::unique_ptr<process> running;
    queue to_node;
    queue from_node;
    std::map<endpoint, queue> direct{};  ///< By sender.
  };

  template <class Service, class... Arguments>
  void add(port at, const char* name, Arguments&&... arguments);
  void deliver_to_process(endpoint to, const frame& in);

  bool is_linked(node_id other) override {
    return routes_.is_alive(service_at(other, port::membership_agent));
  }
  void cut(node_id other) override;
  void name_drain_target(node_id other, node_id drain_target) override {
    routes_.on_drain_target_named(other, drain_target);
  }
  void revoke(std::span<const std::uint64_t>) override {}
  void reconnect_to_head() override;
  void end_node(bool) override { throw violation{"expected that no node is dismissed"}; }

  std::vector<record> remembered() override { return {}; }
  void remember(const record&) override {}
  void forget(node_id other) override;
  bool has_ended(const member& other) override;
  void on_states(function_ref<std::vector<member_status>()> states) override {
    if (slots_.contains(static_cast<std::uint32_t>(port::jobs)))
      routes_.tell(port::jobs, states_changed{states()});
  }
  void replace_head() override { throw violation{"expected that the head stays"}; }

  cluster& cluster_;
  world& world_;
  router routes_;
  std::vector<std::byte> arena_;
  std::map<std::uint32_t, slot> slots_;
  std::map<endpoint, line> lines_;
  send_logs logs_;
  bool is_alive_ = true;
};

/// Nodes and the links between them. The first is the head.
class cluster {
public:
  /// With a `database`, the head runs its job manager too.
  cluster(world& time, const std::vector<member>& members, workload& user_code,
          std::filesystem::path database = {});

  const std::filesystem::path& database() const { return database_; }

  world& time() const { return world_; }
  workload& user_code() const { return user_code_; }
  const std::vector<std::unique_ptr<node>>& nodes() const { return nodes_; }
  node& head() const { return *nodes_.front(); }
  /// Ids count from 1.
  node& at(node_id id) const { return *nodes_.at(static_cast<std::size_t>(id) - 1); }
  bool is_linked(node_id from, node_id to) const;
  /// The frames that each node has sent to others or got from them, by its place.
  const std::vector<std::uint64_t>& traffic() const { return traffic_; }

  void send(node_id from, const frame& out);
  void crash(node& victim);
  /// Cuts these off from the others, link by link.
  void partition(const std::vector<node*>& minority);
  void break_link(node& a, node& b);

  connections sockets;
  order_check order;
  std::uint64_t direct_frames = 0;
  std::map<std::string, int> latest_attempts;  ///< By job.

private:
  struct link {
    queue wire;
    queue bulk;
    bool is_broken = false;
  };

  link& link_between(node_id from, node_id to);

  world& world_;
  workload& user_code_;
  std::filesystem::path database_;
  std::vector<std::unique_ptr<node>> nodes_;
  std::map<std::pair<node_id, node_id>, link> links_;  ///< Those that have been used.
  std::vector<std::uint64_t> traffic_;
};

}  // namespace troupe::simulation
