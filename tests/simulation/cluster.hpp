#pragma once

#include <map>
#include <memory>

#include "node/router.hpp"
#include "process.hpp"
#include "scheduling/messages.hpp"

namespace troupe::simulation {

class cluster;

/// A node with its real router and services. Only the launcher and the disk are stand-ins.
class node {
public:
  node(cluster& whole, const member& self);
  node(const node&) = delete;
  node& operator=(const node&) = delete;
  ~node();

  node_id id() const { return routes_.self(); }
  bool is_alive() const { return is_alive_; }
  router& routes() { return routes_; }
  std::span<std::byte> arena() { return arena_; }

  process& start_process(endpoint self, const job_terms& job);
  void end_process(endpoint which);
  std::vector<process*> processes() const;
  /// From a process, by the path that a real one would take.
  void post_from_process(const frame& out);
  void crash();
  /// Throws unless every service has let go of everything.
  void require_idle() const;

private:
  class service_outbox;
  class launcher;
  class disk;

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

  cluster& cluster_;
  world& world_;
  router routes_;
  std::vector<std::byte> arena_;
  std::map<std::uint32_t, slot> slots_;
  std::map<endpoint, line> lines_;
  bool is_alive_ = true;
};

/// Nodes and the links between them. The first is the head.
class cluster {
public:
  cluster(world& time, const std::vector<member>& members, workload& user_code);

  world& time() const { return world_; }
  workload& user_code() const { return user_code_; }
  const std::vector<std::unique_ptr<node>>& nodes() const { return nodes_; }
  node& head() const { return *nodes_.front(); }
  bool is_linked(node_id from, node_id to) const { return from == to || !links_.at({from, to}).is_broken; }

  void send(node_id from, const frame& out);
  void crash(node& victim);
  /// Cuts these off from the others, link by link. They stop a while later, as nodes do that lose the head.
  void partition(const std::vector<node*>& minority);

private:
  struct link {
    queue wire;
    bool is_broken = false;
  };

  void break_link(node& a, node& b);

  world& world_;
  workload& user_code_;
  std::vector<std::unique_ptr<node>> nodes_;
  std::map<std::pair<node_id, node_id>, link> links_;
};

}  // namespace troupe::simulation
