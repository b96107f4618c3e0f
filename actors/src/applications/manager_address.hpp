#pragma once

// How a process finds the manager of an application.

#include "actors/messages/applications.hpp"

#include "supervision/naming.hpp"

namespace troupe::detail {

/// None if the name is free. Its `creator` is the manager.
object_id holder_of_application(service_client& active, const std::string& name);

struct found_application {
  endpoint manager;    ///< That has it, or should get it.
  object_id replaces;  ///< What the registry has.
  std::optional<application_info> info{};
};

found_application find_application(service_client& active, const std::string& name);

/// Returns once the version is being served.
served_version offer_to_manager(service_client& active, version_offered offer);

}  // namespace troupe::detail
