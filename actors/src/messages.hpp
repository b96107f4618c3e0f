#pragma once

#include <optional>
#include <string>
#include <vector>

#include "objects/messages.hpp"
#include "troupe/detail/actor.hpp"

namespace troupe::detail {

// An actor is looked after by the supervisor of the node on which it was created.

struct actor_wanted {
  object_id id{};
  endpoint job{};
  std::uint32_t depth = 0;
  actor_spec spec{};
};

/// Answered with `actor_placed`, now and after every change.
struct actor_followed {
  object_id id{};
  bool following = true;
};

struct actor_placed {
  object_id id{};
  std::string label{};
  std::vector<endpoint> replicas{};  ///< Those that are up.
  std::optional<failure> death{};    ///< Set once none will ever be.
};

struct actor_killed {
  object_id id{};
};

/// Answered with whether it may still take calls.
struct actor_queried {
  object_id reply{};
  object_id id{};
};

// Names are kept by the supervisor of the job's own node. It does not know which of its entries are dead, so
// askers check that themselves.

struct named_actor {
  object_id id{};
  std::string label{};
};

/// Sets the name to `claim` if it now has `replacing`, either of which may be none. Answered with the
/// `named_actor` that it had.
struct name_swapped {
  object_id reply{};
  endpoint job{};
  std::string name{};
  named_actor claim{};
  object_id replacing{};
};

}  // namespace troupe::detail
