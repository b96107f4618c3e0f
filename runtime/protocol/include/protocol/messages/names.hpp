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
  bool keeps_recovery = false;
};

/// How to make a named thing again, should the node of its holder or of its job die.
struct recovery_spec {
  scoped_name name{};
  object_id holder{};
  std::string title{};
  std::string host{};  ///< That it would rather come back on.
  buffer updates{};    ///< What was not yet known when the creation spec was drawn.
  code_bundle code{};
  node_id job_node{};
};

/// The head stores it under these names.
template <>
inline constexpr std::string_view field_names<recovery_spec> =
    "name,holder,title,host,codicil,code,job_node,";

/// Takes the code from `job`, and replaces any will for that name: with none, if there is no creation spec.
/// Answered with nothing once that is stored.
struct recovery_registered {
  object_id reply{};
  recovery_spec terms{};
  buffer creation_spec{};
  endpoint job{};
};

/// Answered with a `recovery_registered`, or with none if the will has been revoked or carried out.
struct recovery_wanted {
  object_id reply{};
  std::int64_t number = 0;
};

/// By name or by holder. Answered with whether there was one.
struct recovery_revoked {
  object_id reply{};
  scoped_name name{};
  object_id holder{};
};

/// The cluster is being stopped for good. Answered with nothing.
struct names_cleared {
  object_id reply{};
};

}  // namespace troupe::detail
