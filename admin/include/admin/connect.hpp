#pragma once

#include "admin/head_client.hpp"
#include "admin/target.hpp"

namespace troupe::detail::observing {

/// Fills in what `cluster` leaves to `TROUPE_HOME`. Throws an error that says what to do if that has nothing.
target resolve(target cluster);

head_client connect(const target& cluster);
void warn_if_exposed(const std::filesystem::path& credentials);

}  // namespace troupe::detail::observing
