#pragma once

#include <map>
#include <optional>

#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

/// A placement group, from the request for it until its end: where its bundles are, and where they could go.
struct group_state {
  struct bundle {
    node_id node{};  ///< Its latest node.
    lease_key lease{};
    bool is_reserved = false;
    bool is_leaving = false;  ///< Its node is being drained. It stays in use there until it has a new place.
  };
  /// Nodes by the indices of the bundles that go there.
  using plan = std::map<std::size_t, node_id>;

  group_wanted wanted;
  std::vector<bundle> bundles = std::vector<bundle>(wanted.bundles.size());
  object_id id{};  ///< Of the object that users hold. None until the group is first reserved.
  object held{};   ///< That object, while the placer hands it to those who list the group.
  deadline wanted_at{};
  std::chrono::nanoseconds waited{};  ///< Until it was first reserved.
  int attempts = 1;                   ///< Grows when a node declines a bundle, or one has to move.

  /// The bundles to place next: those that have no node, or else those that are leaving theirs.
  std::vector<std::size_t> unplaced() const;
  std::vector<std::size_t> large_enough_for(const demand& needs) const;
  /// Places them all within that measure of the rooms, beside the bundles that stay.
  std::optional<plan> plan_within(const std::vector<node_room>& rooms,
                                  resource_set node_room::*measure) const;
  /// Only a new group is ever refused. One that has been reserved waits for nodes to join.
  std::optional<std::string> why_impossible(const std::vector<node_room>& rooms,
                                            const std::optional<resource_set>& growth) const;
};

}  // namespace troupe::detail
