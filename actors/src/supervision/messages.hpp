#pragma once

// An actor is looked after by the supervisor of the node on which it was created.

#include "objects/messages.hpp"
#include "scheduling/messages.hpp"
#include "troupe/detail/actor.hpp"

namespace troupe::detail {

/// Of an actor or a deployment.
inline endpoint keeper_of(const object_id& id) {
  return id.at_owner(id.keeper());
}

/// Where a name is kept: a job's at that job's node, and a namespace's at the head.
struct name_scope {
  node_id node{};
  endpoint job{};
  std::string name_space{};

  endpoint keeper() const { return service_at(node, port::supervisor); }
  friend auto operator<=>(const name_scope&, const name_scope&) = default;
};

struct actor_wanted {
  object_id id{};
  job_terms job{};
  std::uint32_t depth = 0;
  actor_spec spec{};
  name_scope scope{};
};

/// Gives the actor a job of its own, and holds it. Answered with nothing.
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
  std::string label{};
  endpoint job{};
  int concurrency = 1;
  endpoint worker{};               ///< None while it is not up.
  std::optional<failure> death{};  ///< Set once it never will be.
};

/// Answered with nothing.
struct actor_killed {
  object_id reply{};
  object_id id{};
};

/// Answered with whether it may still take calls.
struct actor_queried {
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
};

/// Answered with a `std::vector<actor_info>`.
struct actors_wanted {
  object_id reply{};
  std::size_t count_max = 0;
};

// A name's keeper can be late to hear of a death, or never hear if the actor's node is lost. So askers check.

struct named_actor {
  object_id id{};
  std::string label{};
  std::string traits{};
};

/// Sets the name to `claim` if it now has `replacing`, either of which may be none. If there is a `reply`, it
/// is answered with the `named_actor` that the name had.
struct name_swapped {
  object_id reply{};
  name_scope scope{};
  std::string name{};
  named_actor claim{};
  object_id replacing{};
};

}  // namespace troupe::detail
