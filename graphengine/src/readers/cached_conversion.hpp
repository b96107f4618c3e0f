#pragma once

#include <filesystem>

namespace troupe::graph::internal {

/// The folder itself, unless it is in DeepGNN's binary format. Then it is a conversion of that, which is kept
/// in `TROUPE_HOME` and made again when a file changes.
std::filesystem::path loadable(const std::filesystem::path& folder);

}  // namespace troupe::graph::internal
