#include "worker/service_client.hpp"

#include "core/objects/stale_reference.hpp"

namespace troupe::detail {

void service_client::require_own(const object& held) const {
  if (held && held->holder != self()) throw_stale_reference();
}

void service_client::require_own(const value& encoded) const {
  require_own(encoded.blob);
  for (const object& each : encoded.refs) require_own(each);
}

void service_client::require_own(const std::vector<argument>& arguments) const {
  for (const argument& each : arguments) {
    require_own(each.constant);
    require_own(each.awaited);
  }
}

void service_client::require_own(const execution_plan& steps) const {
  for (std::size_t slots = steps.inputs; const step& each : steps.steps) {
    require_own(each.what.actor);
    require_own(each.what.group);
    require_own(each.what.arguments);
    for (const auto& [position, slot] : each.wires) {
      invariant((position < each.what.arguments.size() || position == wire::no_argument) && slot < slots,
                "a wire joins an argument to an earlier slot");
    }
    ++slots;
  }
}

std::vector<member> members(service_client& process) {
  return process.ask<std::vector<member>>(process.local(port::scheduler), members_wanted{});
}

}  // namespace troupe::detail
