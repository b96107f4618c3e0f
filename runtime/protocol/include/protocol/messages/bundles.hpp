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

/// From a scheduler to the bundle's placer. Answered with `bundle_located`, or with `lease_refused`.
struct bundle_queried {
  lease_key key{};
  std::string bundle{};
  std::string label{};
};

struct bundle_located {
  lease_key key{};
  std::optional<node_id> node{};  ///< None while the bundle waits for room.
};

}  // namespace troupe::detail
