#pragma once

#include "troupe/detail/function.hpp"

namespace troupe::detail {

/// Waits for a debugger if `TROUPE_DEBUG` names the function, and none has been attached for that yet.
void wait_if_debugged(const function_info& function);

}  // namespace troupe::detail
