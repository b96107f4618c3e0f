#pragma once

#include "commands.hpp"
#include "head/head_client.hpp"

namespace troupe::cli {

/// Fills in what `cluster` leaves to `TROUPE_HOME`. Throws an error that says what to do if that has nothing.
target resolve(target cluster);

detail::head_client connect(const target& cluster);
void warn_if_exposed(const std::filesystem::path& credentials);

}  // namespace troupe::cli
