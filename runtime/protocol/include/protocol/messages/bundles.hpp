#pragma once

// A request names the node on which its bundle was first placed. These messages lead it to a later place.

#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

/// From a scheduler to each placer that has bundles on its node, when a drain begins or is undone.
struct bundles_recalled {
  bool is_draining = false;
};

/// Ends a request's visit to a node that no longer has its bundle.
struct bundle_missing {
  lease_key key{};
};

/// From a scheduler to the bundle's placer. Answered with `bundle_located` once the bundle is reserved, or
/// with `lease_refused` once its group has ended.
struct bundle_queried {
  lease_key key{};
  std::string bundle{};
  std::string label{};
  std::optional<demand> another_for{};  ///< Asks for another of the group's bundles, which is this large.
};

struct bundle_located {
  lease_key key{};
  node_id node{};
  std::string bundle{};
};

/// To a placer. Answered with a `listed_group` for that key, or for each key.
struct groups_wanted {
  object_id reply{};
  std::optional<std::string> key{};
};

struct listed_group {
  std::string key{};
  std::string note{};
  std::vector<std::string> nodes{};  ///< By bundle. Empty for one that waits for room.
  placement_group bundles{};         ///< Of a group that is kept or has yet to be reserved.
  int attempts = 0;
  std::int64_t waited_ns = 0;  ///< Until it was first reserved, and 0 before.
};

/// To a placer: ends a group that may still be referenced. Answered with nothing.
struct group_removed {
  object_id reply{};
  std::string key{};
};

/// To a scheduler: kills the workers that run inside a bundle.
struct bundle_cleared {
  std::string name{};
};

}  // namespace troupe::detail
