#pragma once

#include "actors/messages/applications.hpp"

namespace troupe::detail {

/// The routes as OpenAPI 3.1, in JSON.
std::string describe_in_openapi(const version_spec& served);

}  // namespace troupe::detail
