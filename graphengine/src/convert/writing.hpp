#pragma once

#include <filesystem>

#include "convert/spill.hpp"
#include "format/manifest.hpp"
#include "troupe/graph/convert.hpp"

namespace troupe::graph::internal {

/// Builds and writes every bucket, several at once. `files` lists the inputs that the records came from.
manifest write_buckets(spill& records, const std::vector<std::string>& files, const convert_options& options,
                       const std::filesystem::path& folder);

}  // namespace troupe::graph::internal
