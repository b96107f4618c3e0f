#include <fmt/core.h>

#include "applications/manager_address.hpp"
#include "supervision/creation_spec.hpp"
#include "supervision/forked_job.hpp"
#include "supervision/naming.hpp"
#include "troupe/deployment.hpp"

namespace troupe::detail {
namespace {

/// Runs before the application takes requests, so that no request sees the original configuration.
void repeat_changes(const version_offered& offer) {
  for (const auto& [name, held] : offer.deployments) {
    const auto found = offer.inherited.changes.find(name);
    if (found == offer.inherited.changes.end()) continue;
    const auto& [scaled, configuration] = found->second;
    if (scaled) scale(any_handle{held}, *scaled);
    if (configuration && configuration->empty()) throw input_error{unstored_configuration(name)};
    if (configuration)
      reconfigure_deployment(held, {shareable({.bytes = *configuration, .size = configuration->size()})});
  }
}

void serve_again(service_client& active, version_offered offer, const recovery_spec& terms) {
  offer.spec.job = terms_of(*offer.spec.forked_job);
  offer.is_recovered = true;
  offer.inherited = decode<application_updates>({.bytes = terms.updates});
  repeat_changes(offer);
  offer.listening = offer.inherited.listening;
  offer.spec.http = offer.inherited.http;
  demand ingress{.node = offer.listening.node};
  relax_placement(ingress);
  offer.listening.node = ingress.node;
  for (const std::string& origin : offer_to_manager(active, std::move(offer)).origins)
    fmt::print("It listens at {}\n", origin);
}

}  // namespace

void recover_detached(std::int64_t number) {
  const auto active = current_process();
  const auto recovery =
      ask_head_registry<std::optional<recovery_registered>>(*active, recovery_wanted{{}, number});
  if (!recovery) return;
  const recovery_spec& terms = recovery->terms;
  const value message = apply_creation_spec(*active, recovery->creation_spec, terms.title);
  if (terms.name == registered_name(terms.name.name))
    return serve_again(*active, decode<version_offered>(message), terms);
  auto spec = decode<actor_spec>(message);
  fmt::print(stderr, "troupe: {} restarts {} its state: the node that made it was lost\n", title_of(spec),
             spec.durable ? "with" : "without");
  relax_placement(spec.needs);
  start_actor(std::move(spec), true);
}

}  // namespace troupe::detail
