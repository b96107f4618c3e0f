#pragma once

#include "actors/messages/applications.hpp"

namespace troupe::detail {

std::string describe_in_openapi(const version_spec& served);

}  // namespace troupe::detail
