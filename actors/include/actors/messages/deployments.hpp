#pragma once

// A deployment is looked after by the controller of the node on which it was created. It is followed and
// killed with the same messages as an actor.

#include "actors/messages/actors.hpp"
#include "actors/messages/traffic.hpp"
#include "protocol/messages/calls.hpp"

namespace troupe::detail {

inline constexpr port controller_port{14};
inline constexpr std::chrono::milliseconds report_period{250};

inline bool is_deployment(const object_id& id) {
  return id.manager() != supervisor_port;
}

/// Answered with nothing. Until then, nobody else may hear of the id.
struct deployment_wanted {
  object_id reply{};
  actor_wanted wanted{};
};

/// To those who follow it.
struct deployment_placed {
  object_id id{};
  std::string label{};
  endpoint job{};
  replica_limits limits{};
  std::vector<endpoint> replicas{};  ///< Those that take calls.
  int wanted = 0;
  bool is_asleep = false;  ///< Autoscaling has taken it down to no replica.
  int constructing = 0;
  int awaiting_room = 0;
  int failures = 0;  ///< Of replicas so far, not counting those that were lost with their nodes.
  std::string last_failure{};
  std::optional<failure> outage{};  ///< Set while none is up and none seems able to start.
  std::optional<failure> death{};   ///< Set once none will ever be up.
  std::uint64_t changes = 0;        ///< Grows with each `scale` and `reconfigure`.
};

/// From each caller, every `report_period` while it has calls and once more.
struct load_reported {
  object_id id{};
  endpoint caller{};
  double load = 0;           ///< The mean number of its calls, or of full batches, that ran or waited.
  bool is_stranded = false;  ///< Calls wait, and it knows of no replica.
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
  buffer copy{};  ///< Of its bytes, to outlive the node. Empty if it holds refs or is too large for that.
};

/// What `scale` and `reconfigure` have made of a deployment. It is stored.
struct deployment_changes {
  std::optional<scaling> scaled{};
  std::optional<buffer> configuration{};  ///< As `deployment_reconfigured::copy`.
};

/// Answered with the `deployment_changes`.
struct changes_wanted {
  object_id reply{};
  object_id id{};
};

/// Keeps the deployment below what it would otherwise have. At 0 it rests: replicas start only for calls.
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

/// What to do with a message about a deployment that has ended and been forgotten.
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
