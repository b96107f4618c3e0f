#pragma once

#include <map>

#include "base/resources.hpp"
#include "protocol/messages/notice.hpp"
#include "protocol/messages/waits.hpp"
#include "protocol/wire/failure.hpp"
#include "protocol/wire/message.hpp"
#include "troupe/placement.hpp"

namespace troupe::detail {

struct job_terms {
  endpoint program{};   ///< A job is known by its program's endpoint, and ends with it.
  double max_cpus = 0;  ///< Over the whole cluster; 0 for no limit.

  /// A limit is kept by the job's own node, so then every request starts there.
  endpoint scheduler_for(endpoint asker) const {
    return service_at(max_cpus > 0 ? program.node : asker.node, port::scheduler);
  }
  /// The wait point for `needs`. It names the job too, since the job's limit may be the obstacle.
  wait_point room_for(endpoint asker, const demand& needs) const {
    return {wait_kind::room, scheduler_for(asker), {program}, needs};
  }
};

/// Names a request for a lease. The holder's requests of one submit queue are interchangeable.
struct lease_key {
  endpoint holder{};
  std::uint64_t submit_queue = 0;
  std::uint64_t serial = 0;

  friend auto operator<=>(const lease_key&, const lease_key&) = default;
};

enum class lease_purpose : std::uint8_t {
  tasks,
  actor,   ///< The worker ends with the lease.
  bundle,  ///< Of a placement group. It has no worker, and `needs.bundle` is its name.
};

/// To a scheduler, which may pass it on. Ends in `lease_granted` or `lease_refused`.
struct lease_wanted {
  lease_key key{};
  job_terms job{};
  demand needs{};
  std::uint32_t depth = 0;  ///< How many calls lie between the program and this one.
  lease_purpose purpose{};
  std::string label{};
  /// From a scheduler or a placer: how many ticks to wait for room before `lease_declined`.
  std::optional<int> wait_limit{};
  bool is_retriable = false;  ///< Its tasks are tried again after a crash.
};

/// How many tasks wait behind a holder's oldest request without one of their own.
struct backlog_stated {
  lease_key key{};
  std::uint64_t count = 0;
};

/// Also ends a bundle that has been granted.
struct lease_withdrawn {
  lease_key key{};
};

struct lease_granted {
  lease_key key{};
  endpoint worker{};
};

struct lease_refused {
  lease_key key{};
  failure cause{};
};

/// No room here now.
struct lease_declined {
  lease_key key{};
  bool hopeful = false;  ///< There will be room once some tasks have finished.
};

/// Others wait for these resources, or the node is being drained. Return the lease as soon as it is idle, and
/// soon in any case. An actor's lease is asked back only for a drain.
struct lease_contended {
  lease_key key{};
  endpoint worker{};
};

/// To the worker's scheduler.
struct lease_returned {
  endpoint worker{};
  bool kill = false;
  bool has_suspended_tasks = false;
};

/// To the scheduler of a job that has a limit: what the job now has on the sender's node.
struct cpus_held {
  endpoint job{};
  double cpus = 0;
};

/// To the scheduler that enforces the job's limit. Answered with whether the job exceeds it.
struct limit_queried {
  object_id reply{};
  job_terms job{};
};

// From a worker to its scheduler.

struct worker_ready {};

/// A worker that waits lends out its CPUs.
struct worker_blocked {
  bool blocked = false;
};

/// Names the slow task that the worker runs. Otherwise a lease is listed under the task that asked for it.
struct worker_busy {
  std::string label{};
};

/// The worker is retired and lives on only until its own calls finish, for which it needs no resources.
struct worker_released {};

/// To a worker: exit once the calls that you made have finished.
struct worker_retired {};

// From a scheduler to its launcher, which reports the end of every worker with `gone`.

// Prefixes of `gone::reason` that other components act on.
inline constexpr std::string_view never_ran = "could not be started: ";
inline constexpr std::string_view killed_for_memory = "was killed because its node is short of memory: ";

/// A demand names its worker's environment as a resource with this prefix, of which it needs none.
inline constexpr std::string_view environment_prefix = "environment:";

/// What a worker is started with, and cannot change later.
struct worker_profile {
  endpoint job{};
  int threads = 1;
  std::optional<std::string> gpus{};  ///< For `CUDA_VISIBLE_DEVICES`; none on a node without GPUs.
  std::string environment{};          ///< For `TROUPE_ENVIRONMENT`, which an interpreter sets itself up from.

  friend auto operator<=>(const worker_profile&, const worker_profile&) = default;
};

struct worker_wanted {
  endpoint worker{};
  worker_profile profile{};
};

struct worker_killed {
  endpoint worker{};
};

struct leased_worker {
  endpoint worker{};
  std::string label{};
  bool is_retriable = false;
};

/// From a launcher to its scheduler. Answered with `workers_described`.
struct memory_short {};

/// The workers that have a lease, the newest first.
struct workers_described {
  std::vector<leased_worker> workers{};
};

/// How long the head waits for what cannot be moved off a node.
struct drain_terms {
  std::int64_t asked_ns = 0;  ///< Tells one drain from the next.
  double timeout_seconds = 0;
  bool force = false;  ///< After the timeout it stops the node anyway.
};

struct member {
  node_id id{};
  std::string address{};
  bool head = false;
  double cpus = 0;
  std::map<std::string, double> resources{};
  std::uint64_t store_bytes = 0;
  std::string machine{};  ///< The same for processes whose pids can be compared.
  int pid = 0;
  std::string host{};  ///< Its machine's name.
  bool is_draining = false;
  std::optional<drain_terms> drain{};  ///< While the head is moving its work away.
  /// Of the head: the size of a node that will be added for work that waits.
  std::optional<resource_set> growth{};
};

/// From a node's membership agent to its scheduler.
struct members_changed {
  std::vector<member> present{};  ///< New or changed, in the order in which they joined.
  std::vector<node_id> absent{};
};

/// Answered with a `std::vector<member>`, the head first.
struct members_wanted {
  object_id reply{};
};

/// A lease, or a request that waits for one.
struct lease_info {
  endpoint job{};
  lease_purpose purpose{};
  std::string label{};
  std::string needs{};
  endpoint worker{};
  std::string state{};  ///< `waiting`, `starting`, `running` or `blocked`.
};

/// Answered with a `std::vector<lease_info>`.
struct leases_wanted {
  object_id reply{};
};

/// To a scheduler or a placer. Answered with a `std::vector<demand>`: what waits, and could go to any node.
struct unmet_wanted {
  object_id reply{};
};

/// To the placer of the job's node. Answered with a `placement_group`.
struct group_wanted {
  object_id reply{};
  job_terms job{};
  std::vector<demand> bundles{};
  group_options options{};
  std::string key{};     ///< Unique. Only a group that has one is listed, and can be removed.
  std::string note{};    ///< For those who list it.
  bool is_kept = false;  ///< It stays without references, until it is removed or its job ends.
};

struct node_room {
  node_id node{};
  resource_set total{};
  resource_set within_reach{};  ///< Free once its tasks have finished.
  resource_set available{};
};

/// To a scheduler. Answered with a `node_room`.
struct room_wanted {
  object_id reply{};
};

}  // namespace troupe::detail
