#pragma once

// An actor is managed by the supervisor of the node on which it was created, and a durable one by that of
// its job's node.

#include "protocol/messages/durability.hpp"
#include "protocol/messages/names.hpp"
#include "protocol/messages/scheduling.hpp"
#include "troupe/detail/actor.hpp"

namespace troupe::detail {

inline constexpr port supervisor_port{6};

/// How long callers wait for a detached durable actor whose supervisor was lost.
inline constexpr std::chrono::seconds coming_back_time_max{30};

inline endpoint manager_of(const object_id& id) {
  return id.at_owner(id.manager());
}

struct actor_wanted {
  object_id id{};
  job_terms job{};
  std::uint32_t depth = 0;
  actor_spec spec{};
  scoped_name name{};
  group_id group{};
  // Of a durable actor.
  bool keeps_state_on_disk = false;
  std::optional<value> state{};
  std::vector<kept_reply> replies{};  ///< Those that were stored with the state.
};

/// Answered with a new object, which this node owns and its supervisor manages.
struct actor_id_wanted {
  object_id reply{};
  group_id group{};
};

/// Such as `actor ledger 'books'`.
inline std::string title_of(const actor_spec& spec) {
  return "actor " + spec.label + (spec.name.empty() ? "" : " '" + spec.name + "'");
}

/// Gives the actor its own job, and keeps a reference to the actor. Answered with the `job_terms`.
struct actor_detached {
  object_id reply{};
  actor_wanted wanted{};
  object actor{};
};

/// Answered with `actor_placed`, now and after every change.
struct actor_followed {
  object_id id{};
  bool following = true;
};

struct actor_placed {
  object_id id{};
  std::string title{};
  endpoint job{};
  int concurrency = 1;
  endpoint worker{};               ///< None while the actor is not up.
  std::optional<failure> death{};  ///< Set once the actor has died for good.
  bool can_restart = false;
  bool is_durable = false;
  endpoint leaving{};  ///< The worker that a moving actor is to leave. Asks for `worker_vacated`.
  bool keeps_state_on_disk = false;
  bool expects_successor = false;  ///< It is dead, and another is to take over its state.
};

/// The caller has no call left on that worker, and sends it no more.
struct worker_vacated {
  object_id id{};
  endpoint worker{};
};

/// Answered with nothing, or with `true` if the head may have a recovery spec for the actor.
struct actor_killed {
  object_id reply{};
  object_id id{};
  bool keeps_recovery = false;  ///< Its recovery spec and stored state stay for another attempt.
};

/// Ends the actor's worker as a crash would. Answered with nothing.
struct worker_of_actor_killed {
  object_id reply{};
  object_id id{};
};

/// Answered with whether the actor may still take calls.
struct actor_queried {
  object_id reply{};
  object_id id{};
};

/// Answered with whether the actor is dead. A yes is sent only once its last worker has ended for certain.
struct death_queried {
  object_id reply{};
  object_id id{};
};

/// Answered with an `std::optional<actor_wanted>`: none if the actor or deployment cannot be made again.
struct spec_wanted {
  object_id reply{};
  object_id id{};
};

struct actor_info {
  object_id id{};
  endpoint job{};
  std::string label{};
  std::string name{};
  std::string name_space{};
  std::string state{};  ///< `starting`, `alive` or `dead`.
  std::vector<endpoint> workers{};
  bool may_restart = false;
  bool detached = false;
  int restarts = 0;
};

/// Answered with a `std::vector<actor_info>`.
struct actors_wanted {
  object_id reply{};
  std::size_t count_max = 0;
  bool only_detached = false;
};

}  // namespace troupe::detail
