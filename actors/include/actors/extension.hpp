#pragma once

#include "core/calls/extension.hpp"

namespace troupe::detail {

extension actor_extension();

}  // namespace troupe::detail
