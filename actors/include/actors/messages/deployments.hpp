#pragma once

// A deployment is managed by the controller of the node on which it was created. It is followed and killed
// with the same messages as an actor.

#include "actors/messages/actors.hpp"
#include "actors/messages/traffic.hpp"
#include "protocol/messages/calls.hpp"

namespace troupe::detail {

inline constexpr port controller_port{14};
inline constexpr std::chrono::milliseconds report_period{250};

inline bool is_deployment(const object_id& id) {
  return id.manager() != supervisor_port;
}

/// Answered with nothing. The creator must not share the id before the answer comes.
struct deployment_wanted {
  object_id reply{};
  actor_wanted wanted{};
};

struct deployment_placed {
  object_id id{};
  std::string label{};
  endpoint job{};
  replica_limits limits{};
  std::vector<endpoint> replicas{};  ///< The replicas that take calls.
  int wanted = 0;
  bool is_asleep = false;  ///< Autoscaling has taken it down to no replica.
  int constructing = 0;
  int awaiting_room = 0;
  int failures = 0;  ///< Replica failures so far, not counting losses of nodes.
  std::string last_failure{};
  std::optional<failure> outage{};  ///< Set while no replica is up or seems able to start.
  std::optional<failure> death{};   ///< Set once the deployment has died for good.
  std::uint64_t changes = 0;        ///< Grows with each `scale` and `reconfigure`.
};

/// Each caller sends this every `report_period` while it has calls, and once more afterwards.
struct load_reported {
  object_id id{};
  endpoint caller{};
  double load = 0;           ///< The mean number of calls, or of full batches, that ran or waited.
  bool is_stranded = false;  ///< Calls are waiting, and the caller knows of no replica.
  traffic ended{};
};

/// Answered with the `deployment_options` that are then in force.
struct deployment_scaled {
  object_id reply{};
  object_id id{};
  scaling changes{};
};

/// Answered with nothing, once every replica has the configuration.
struct deployment_reconfigured {
  object_id reply{};
  object_id id{};
  argument configuration{};
  buffer copy{};  ///< The configuration's bytes, for recovery. Empty if it holds refs or is too large.
};

/// The changes that `scale` and `reconfigure` have made to a deployment. The head stores them.
struct deployment_changes {
  std::optional<scaling> scaled{};
  std::optional<buffer> configuration{};  ///< As `deployment_reconfigured::copy`.
};

/// Answered with the `deployment_changes`.
struct changes_wanted {
  object_id reply{};
  object_id id{};
};

/// Caps the number of replicas. At 0 the deployment rests: replicas start only when calls come.
struct deployment_capped {
  object_id id{};
  std::optional<int> replicas{};
};

struct deployment_info {
  deployment_placed placed{};
  deployment_options options{};
  int draining = 0;
  bool is_resting = false;
  double load = 0;
  traffic_figures traffic{};
};

/// Answered with a `std::vector<deployment_info>`.
struct deployments_wanted {
  object_id reply{};
};

template <class Message>
void answer_for_the_dead(outbox& out, endpoint from, const Message& message) {
  const failure death{failure_kind::actor_died, "the deployment has ended"};
  if constexpr (std::same_as<Message, actor_followed>) {
    if (message.following) out.send(from, deployment_placed{.id = message.id, .death = death});
  } else if constexpr (std::same_as<Message, actor_killed>) {
    answer(out, message.reply, std::monostate{});
  } else if constexpr (requires { message.reply; }) {
    refuse(out, message.reply, death);
  }
}

}  // namespace troupe::detail
