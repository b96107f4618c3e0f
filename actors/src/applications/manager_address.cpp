#include "applications/manager_address.hpp"

#include <fmt/core.h>

#include "supervision/creation_spec.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail {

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
  const found_application found = find_application(active, name);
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
