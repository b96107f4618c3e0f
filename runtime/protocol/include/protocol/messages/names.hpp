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

// To a registry. A registry may hear of a death late, so askers check that the holder is alive.

/// Gives the name to `claim`, which may be none, if the name is free or held by `replacing`. Answered with
/// the resulting `name_holder`.
struct name_swapped {
  object_id reply{};
  scoped_name name{};
  name_holder claim{};
  object_id replacing{};
  /// The claim is refused if the name's recovery spec is gone, and keeps it otherwise.
  bool is_recovery = false;
  bool keeps_recovery = false;
  /// The holder was ended on purpose, so a predecessor's recovery spec goes too.
  bool is_intended = false;
  bool drops_state = false;  ///< A durable actor's state otherwise waits for the next holder of its class.
};

/// How to make a named thing again, should the node of its holder or of its job die.
struct recovery_spec {
  scoped_name name{};
  object_id holder{};
  std::string title{};
  std::string host{};  ///< The preferred host for the recovery.
  buffer updates{};    ///< What was not yet known when the creation spec was made.
  code_bundle code{};
  node_id job_node{};
};

/// Pins the field names that the head stores.
template <>
inline constexpr std::string_view field_names<recovery_spec> =
    "name,holder,title,host,codicil,code,job_node,";

/// Replaces the name's recovery spec, taking the code from `job`. An empty `creation_spec` removes the spec.
/// Answered with nothing once the change is stored.
struct recovery_registered {
  object_id reply{};
  recovery_spec terms{};
  buffer creation_spec{};
  endpoint job{};
};

/// Answered with a `recovery_registered`, or with none if the recovery spec has been revoked or used.
struct recovery_wanted {
  object_id reply{};
  std::int64_t number = 0;
};

/// Revokes a recovery spec by name or by holder. Answered with whether there was one.
struct recovery_revoked {
  object_id reply{};
  scoped_name name{};
  object_id holder{};
};

/// What the head keeps of a detached durable actor.
struct stored_state {
  buffer state{};
  buffer replies{};
};

/// Answered with nothing once it is on disk, or refused.
struct state_stored {
  object_id reply{};
  scoped_name name{};
  object_id holder{};
  stored_state content{};
};

/// From the name's new holder. Answered with an `std::optional<stored_state>`.
struct state_wanted {
  object_id reply{};
  scoped_name name{};
};

/// Asks who has the state that is stored under the name, or that an actor has had. Answered with an
/// `std::optional<object_id>`: none if there is no such state, and no id while nobody has it.
struct state_holder_wanted {
  object_id reply{};
  scoped_name name{};
  object_id former_holder{};
};

/// Bytes under a key, which depend on no process. Their writer picks the revision at random, so that a
/// request can be repeated.
struct registry_entry {
  std::uint64_t revision = 0;  ///< 0 if there is no entry.
  buffer content{};
};

/// Stores `next` if the entry's revision is `replacing`. Answered with the resulting `registry_entry`, whose
/// content is left out if its revision is that of `next`. So equal revisions only read.
struct entry_swapped {
  object_id reply{};
  std::string key{};
  std::uint64_t replacing = 0;
  registry_entry next{};
  bool is_lasting = false;  ///< The head keeps it until the cluster is stopped.
};

/// The cluster is being stopped, and only durable actors are to come back. Answered with nothing.
struct names_cleared {
  object_id reply{};
};

}  // namespace troupe::detail
