#pragma once

#include "applications/messages.hpp"

namespace troupe::detail {

/// The routes as OpenAPI 3.1, in JSON.
std::string describe_in_openapi(const version_spec& served);

}  // namespace troupe::detail
