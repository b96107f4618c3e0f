#pragma once

#include "core/calls/callee.hpp"

namespace troupe::detail {

/// Runs a durable actor's functions for saving and restoring, on the thread of its one running call.
class state_saver {
public:
  /// Call after each call, since the next may take for ever, or wait for this one's reply. A call after which
  /// the state cannot be saved fails, and is undone.
  void after_call(const durability_begun& terms, served_call& call, reply_message& reply);

private:
  std::optional<value> latest_;
};

/// The value with its bytes on the heap, where they outlive this node's store. `what` names it for the error.
value within_durable_limit(value content, std::string_view what);

}  // namespace troupe::detail
