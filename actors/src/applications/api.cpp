#include <fmt/core.h>

#include "applications/manager_address.hpp"

namespace troupe {
namespace {

using namespace detail;

/// The answer may take long, so a task that asks lends out its CPU meanwhile.
template <class Answer, class Request>
Answer ask_manager(Request request) {
  const auto active = current_process();
  const std::string name = request.name;
  const object_id holder = holder_of_application(*active, name);
  try {
    const endpoint manager = holder ? holder.creator : active->local(applications_port);
    return decode<Answer>(get_value(active->request(manager, std::move(request))));
  } catch (const object_lost_error&) {
    throw actor_died_error{
        fmt::format("the application '{}' was lost with node {}", name, to_string(holder.creator.node))};
  }
}

}  // namespace

object detail::find_deployment_named(const std::string& application, const std::string& name,
                                     const std::string& label) {
  const auto found = ask_manager<deployment_alias>(alias_wanted{{}, application, name});
  if (!label.empty() && found.label != label)
    throw input_error{fmt::format("the deployment '{}' is a {}, not a {}", name, found.label, label)};
  return found.alias;
}

std::vector<std::string> application::urls(std::string_view path) const {
  if (served_.origins.empty())
    throw input_error{"this application is empty: it was default-constructed or moved from"};
  std::vector<std::string> all = served_.origins;
  for (std::string& each : all) each += path.empty() ? served_.first_route : path;
  return all;
}

void application::wait() const {
  ask_manager<void>(end_awaited{{}, name()});
}

int rollback(const std::string& application) {
  return ask_manager<served_version>(rollback_wanted{{}, application}).number;
}

void undeploy(const std::string& application) {
  // Revoke recovery first, so that the application is not recovered even if its node is dying or dead.
  const auto active = current_process();
  const bool had_recovery = revoke_recovery(*active, {.name = registered_name(application)});
  try {
    ask_manager<void>(end_awaited{{}, application, true});
  } catch (const input_error&) {
    if (!had_recovery) throw;
  }
}

}  // namespace troupe
