#pragma once

#include <map>
#include <vector>

#include "protocol/messages/fencing_lease.hpp"
#include "protocol/messages/objects.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

enum class member_state : std::uint8_t {
  linking,  ///< The node is connecting to the other members.
  alive,
  awaited,  ///< The head has restarted, and the node has not reconnected yet.
  lost,     ///< Out of the head's reach, but its actors may still be answering.
  dead,
};

struct member_status {
  member node{};
  member_state state{};

  bool is_alive() const { return state == member_state::alive; }
};

// To the membership.

/// Answered with the members that the newcomer must dial.
struct join_wanted {
  object_id reply{};
  member self{};
  node_id folder_id{};  ///< The node's folder is locked, so its earlier users have ended.
};

/// Answered with whether the node is alive.
struct member_queried {
  object_id reply{};
  node_id node{};
};

/// The newcomer has its links. Answered with nothing, after the members have been told.
struct join_finished {
  object_id reply{};
};

/// From a member to a new head. Answered with a whole `member_list_changed`, or with `node_dismissed`.
struct return_wanted {};

/// From the head's links: a node whose link has broken is dialling again.
struct return_refused {
  node_id node{};
};

/// The sender has ended its processes. Answered with nothing.
struct node_left {
  object_id reply{};
};

struct member_list_seen {
  std::uint64_t generation = 0;
};

/// The sender has no link to that member.
struct link_missing {
  node_id node{};
};

/// Answered with nothing, once the target has ended for certain, rather than being merely out of reach.
struct fencing_awaited {
  object_id reply{};
  endpoint target{};
};

/// Answered with a `std::vector<member_status>`.
struct status_wanted {
  object_id reply{};
};

/// Closes a node to new work, or opens it again. With `terms`, the head's drainer then empties and stops it.
/// Answered with nothing.
struct drain_wanted {
  object_id reply{};
  node_id node{};
  bool is_draining = true;
  std::optional<drain_terms> terms{};
};

/// From an autoscaler. It holds for a minute after the sender has gone. Answered with nothing.
struct growth_offered {
  object_id reply{};
  std::optional<resource_set> size{};
};

/// From the drainer: it has done what it can, and the node stays as it is.
struct drain_ended {
  node_id node{};
  std::int64_t asked_ns = 0;
};

/// Stops a node, or takes the sender's word that a lost one has ended. Answered with nothing once it is dead.
struct dismissal_wanted {
  object_id reply{};
  node_id node{};
  node_id drain_target{};
};

/// Dismisses every other node. Answered with nothing.
struct cluster_stopped {
  object_id reply{};
};

/// From the credential issuer: the serial numbers of all credentials that are no longer valid.
struct revocations_changed {
  std::vector<std::uint64_t> serials{};
};

// From the membership.

/// To every membership agent. Answered with `member_list_seen`.
struct member_list_changed {
  std::uint64_t generation = 0;
  bool is_whole = false;  ///< If set, every node not in `present` is absent.
  members_changed members{};
  std::map<node_id, node_id> drain_targets{};
  std::vector<std::uint64_t> revoked{};
};

/// To a membership agent.
struct node_dismissed {
  bool may_start_anew = false;
};

/// To the head's other services. A node that is not listed is dead.
struct states_changed {
  std::vector<member_status> nodes{};
};

// To a membership agent, from its own node.

struct link_lost {
  node_id node{};
};

struct head_linked {
  node_id node{};
  bool is_first = false;  ///< If set, the node is about to join and not to return.
};

/// The node is ending, and the resulting deaths of its actors must not free their names.
struct names_frozen {};

/// From a membership agent to its launcher.
struct head_changed {
  bool is_present = false;
};

/// To the local membership agent, which `body`'s own `reply` names. A restarted head may get it again.
struct head_asked {
  object_id reply{};
  port service{};
  message_kind kind{};
  buffer body{};
  bool has_no_timeout = false;  ///< Otherwise it fails with a timeout.
};

/// Unique on the node for as long as the request is open.
inline std::uint64_t ticket_of(const object_id& reply) {
  return std::uint64_t{reply.creator.index} << 32 | static_cast<std::uint32_t>(reply.serial);
}

enum class wait_limit : bool { bounded, endless };

template <class Request>
head_asked for_head(const object_id& reply, port service, Request request, wait_limit waits) {
  request.reply = {reply.at_owner(port::membership_agent), ticket_of(reply)};
  return {reply, service, kind_of<Request>, pack(request).bytes, waits == wait_limit::endless};
}

}  // namespace troupe::detail
