#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "objects/messages.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

/// Names a request for a lease. The holder's requests of one lane are interchangeable.
struct lease_key {
  endpoint holder{};
  std::uint64_t lane = 0;
  std::uint64_t serial = 0;

  friend auto operator<=>(const lease_key&, const lease_key&) = default;
};

/// To the holder's own scheduler, which may pass it on. Ends in `lease_granted` or `lease_refused`.
struct lease_wanted {
  lease_key key{};
  endpoint job{};  ///< A job is known by its program's endpoint, and ends with it.
  demand needs{};
  std::uint32_t depth = 0;  ///< How many calls lie between the program and this one.
  bool dedicated = false;   ///< For an actor: the worker ends with the lease.
  std::string label{};
  bool patient = false;  ///< Between schedulers: wait a little for room rather than decline at once.
};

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

/// Between schedulers: no room here now.
struct lease_declined {
  lease_key key{};
};

/// Others wait for these resources. Return the lease as soon as it is idle, and soon in any case.
struct lease_contended {
  lease_key key{};
  endpoint worker{};
};

/// To the worker's scheduler.
struct lease_returned {
  endpoint worker{};
  bool kill = false;
};

// From a worker to its scheduler.

struct worker_ready {};

/// A worker that waits lends out its CPUs.
struct worker_blocked {
  bool blocked = false;
};

/// To a worker: exit once the calls that you made have finished.
struct worker_retired {};

// From a scheduler to its launcher, which reports the end of every worker with `gone`.

struct worker_wanted {
  endpoint worker{};
  endpoint job{};
};

struct worker_killed {
  endpoint worker{};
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
};

/// From the head to every scheduler: the living nodes, in the order in which they joined.
struct members_changed {
  std::vector<member> members{};
};

/// Answered with a `std::vector<member>`.
struct members_wanted {
  object_id reply{};
};

}  // namespace troupe::detail
