#include "applications/manager_address.hpp"

#include <fmt/core.h>

#include "base/machine/machine.hpp"
#include "supervision/creation_spec.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail {
namespace {

/// The manager of any application that listens there on this machine, and else this node's.
endpoint manager_for(service_client& active, const listening_terms& terms) {
  const std::vector<member> all = terms.port == 0 ? std::vector<member>{} : members(active);
  for (const member& node : all) {
    if (node.machine != machine_identity()) continue;
    const endpoint manager = service_at(node.id, applications_port);
    try {
      for (const application_info& each :
           active.ask<std::vector<application_info>>(manager, applications_wanted{})) {
        if (each.listening == with_defaults(terms)) return manager;
      }
    } catch (const object_lost_error&) {
      // Its applications have gone with it.
    }
  }
  return active.local(applications_port);
}

}  // namespace

object_id holder_of_application(service_client& active, const std::string& name) {
  return swap_name(active, {.name = registered_name(name)}).id;
}

found_application find_application(service_client& active, const std::string& name) {
  const object_id holder = holder_of_application(active, name);
  try {
    const auto existing =
        holder ? active.ask<std::vector<application_info>>(holder.creator, applications_wanted{{}, name})
               : std::vector<application_info>{};
    if (!existing.empty()) return {holder.creator, holder, existing.front()};
  } catch (const object_lost_error&) {
    await_fencing(active, holder.creator);
  }
  return {active.local(applications_port), holder};
}

served_version offer_to_manager(service_client& active, version_offered offer) {
  const std::string name = offer.spec.application;
  found_application found = find_application(active, name);
  if (!found.info) found.manager = manager_for(active, offer.listening);
  if (offer.is_recovered && found.info) throw input_error{fmt::format("'{}' is being served already", name)};
  if (offer.spec.forked_job && keeps_records())
    offer.creation_spec =
        make_creation_spec(active, offer, offer.spec.forked_job, fmt::format("the application '{}'", name));
  object reference = active.create_managed(found.manager);
  offer.reference = reference->id;
  offer.replaces = found.replaces;
  auto served = decode<served_version>(get_value(active.request(found.manager, std::move(offer))));
  served.reference = std::move(reference);
  return served;
}

}  // namespace troupe::detail
