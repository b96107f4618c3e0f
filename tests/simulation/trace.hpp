#pragma once

#include "protocol/wire/message.hpp"

namespace troupe::simulation {

/// One line: when it was sent, its endpoints, its name and its fields.
void print_frame(detail::deadline at, const detail::frame& sent);

}  // namespace troupe::simulation
