#pragma once

#include <filesystem>

namespace troupe::graph::internal {

/// Returns `folder`, unless it is in DeepGNN's binary format. Then it returns a conversion, which is cached
/// in `TROUPE_HOME` and made again when a file changes.
std::filesystem::path loadable(const std::filesystem::path& folder);

}  // namespace troupe::graph::internal
