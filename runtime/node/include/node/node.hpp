#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/ids.hpp"
#include "base/machine/address.hpp"
#include "base/system.hpp"
#include "core/calls/extension.hpp"
#include "protocol/wire/message.hpp"

namespace caf {
class actor_system_config;
}  // namespace caf

namespace troupe::detail {

class actor_host;
class router;
struct direct_granted;
struct member;
struct node_config;
struct worker_orders;

/// Gives a node's processes their ends of direct connections. Thread-safe.
class socket_receiver {
public:
  virtual bool has_room_for_socket() = 0;
  /// Does nothing if the process has ended, or the node lacks room.
  virtual void hand_over(endpoint process, const direct_granted& terms, const descriptor& socket) = 0;

protected:
  ~socket_receiver() = default;
};

/// The links and cluster-wide services, which a node of a cluster has and a private node lacks.
class cluster_part {
public:
  virtual ~cluster_part() = default;

  /// Adds the services that concern the cluster. Even if it throws, `leave` must follow.
  virtual void start(socket_receiver& processes) = 0;

  /// Returns once every other node knows this one.
  virtual void join() = 0;
  /// Call once the node's processes have ended, and before its services do.
  virtual void leave() = 0;
  virtual void deliver(const frame& out) = 0;

  /// Becomes readable when the node should shut down.
  virtual const descriptor& ending() const = 0;
  /// Once `ending` is readable, says whether a new node should replace this one.
  virtual bool may_start_anew() const = 0;
  /// If this is the head, stops the other nodes and forgets what is detached.
  virtual void stop_cluster() = 0;
};

/// The settings of a node that belongs to a cluster, as opposed to one program's private node.
struct cluster_config {
  std::filesystem::path credentials;
  std::filesystem::path folder;  ///< For this node's copies of programs, and its jobs' folders.
  address listen{};
  /// The head's address; without it, this node is the head and keeps its state in `database`.
  std::optional<address> join{};
  std::filesystem::path database{};
  std::filesystem::path authority{};
  node_id folder_id{};                        ///< Names `folder`.
  std::vector<service_spec> head_services{};  ///< Each gets a thread.
  // These two are passed in, so that a program with only a private node need not link the networking code.
  std::function<void(caf::actor_system_config&)> set_up_network{};
  std::unique_ptr<cluster_part> (*make_part)(const node_config&, member&, router&, actor_host&) = nullptr;
};

struct node_config {
  std::optional<double> cpus{};  ///< Default: all that the process may use.
  /// Unless given here, GPUs are detected, and memory is whatever the store leaves.
  std::map<std::string, double> resources{};
  std::uint64_t store_bytes = 0;   ///< 0: 30% of the memory that the process may use.
  std::uint64_t memory_limit = 0;  ///< For all the node's processes; 0 for no limit.
  std::filesystem::path spill_folder{};
  std::optional<cluster_config> cluster{};
  extension extended{};
  std::function<void(const worker_orders&)> start_worker_thread{};  ///< If set, workers are no processes.
};

/// Assembles a node's services, and runs them on threads of its own.
class node {
public:
  /// Returns once the node takes work and every other node knows it.
  explicit node(const node_config& config);
  /// Ends the node's processes before its services.
  ~node();

  node_id id() const;

  /// The address at which other nodes reach this one. This and `cluster` are only for a node of a cluster.
  std::string listening_at() const;
  cluster_part& cluster() const;

private:
  class parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace troupe::detail
