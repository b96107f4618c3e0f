#pragma once

#include "actors/messages/applications.hpp"

#include "supervision/naming.hpp"

namespace troupe::detail {

/// Returns an empty id if the name is free. The id's `creator` is the application's manager.
object_id holder_of_application(service_client& active, const std::string& name);

struct found_application {
  endpoint manager;    ///< The manager that has the application, or should get it.
  object_id replaces;  ///< The name's holder in the registry.
  std::optional<application_info> info{};
};

found_application find_application(service_client& active, const std::string& name);

/// Returns once the version is being served.
served_version offer_to_manager(service_client& active, version_offered offer);

}  // namespace troupe::detail
