#pragma once

#include <string>

#include "base/ids.hpp"

namespace troupe::detail {

/// Whether a program that is given this address reaches it without a node on its own machine.
bool attaches_from_afar(const std::string& address);

/// Starts `troupe bridge`, and returns the name under which that takes the place of a node.
node_id start_bridge(const std::string& address);

}  // namespace troupe::detail
