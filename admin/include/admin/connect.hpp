#pragma once

#include "admin/head_client.hpp"
#include "admin/target.hpp"

namespace troupe::detail::observing {

/// Fills in the empty fields from `TROUPE_HOME`. Throws an error with advice if no cluster is there.
target resolve(target cluster);

head_client connect(const target& cluster);
void warn_if_exposed(const std::filesystem::path& credentials);

/// Whether it means the cluster in `TROUPE_HOME`, and that has no running head.
bool is_stopped(const target& cluster);

}  // namespace troupe::detail::observing
