#pragma once

#include "protocol/messages/launch.hpp"

namespace troupe::detail {

/// A job's names are kept by that job's node, and a namespace's by the head.
struct scoped_name {
  endpoint job{};
  std::string name_space{};
  std::string name{};

  friend auto operator<=>(const scoped_name&, const scoped_name&) = default;
};

struct name_holder {
  object_id id{};
  std::string label{};
  std::string traits{};
};

// To a registry. It can be late to hear of a death, so askers check.

/// Gives the name to `claim`, which may be none, if it is free or has `replacing`. Answered with the
/// `name_holder` that it has afterwards.
struct name_swapped {
  object_id reply{};
  scoped_name name{};
  name_holder claim{};
  object_id replacing{};
  bool keeps_will = false;
};

/// How to make a named thing again, should the node of its holder or of its job die.
struct will_terms {
  scoped_name name{};
  object_id holder{};
  std::string title{};
  std::string host{};  ///< That it would rather come back on.
  buffer codicil{};    ///< What was not yet known when the blueprint was drawn.
  code_bundle code{};
  node_id job_node{};
};

/// Takes the code from `job`, and replaces any will for that name: with none, if there is no blueprint.
/// Answered with nothing once that is stored.
struct will_made {
  object_id reply{};
  will_terms terms{};
  buffer blueprint{};
  endpoint job{};
};

/// Answered with a `will_made`, or with none if the will has been revoked or carried out.
struct will_wanted {
  object_id reply{};
  std::int64_t number = 0;
};

/// By name or by holder. Answered with whether there was one.
struct will_revoked {
  object_id reply{};
  scoped_name name{};
  object_id holder{};
};

/// The cluster is being stopped for good. Answered with nothing.
struct names_cleared {
  object_id reply{};
};

}  // namespace troupe::detail
