#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "convert/record.hpp"
#include "format/bucket.hpp"
#include "format/manifest.hpp"

namespace troupe::graph::internal {

struct built_bucket {
  bucket_arrays<owned> content{};
  std::vector<stratum> strata{};
};

/// Lays out a bucket's records. The result does not depend on their order. Throws `input_error`, naming two
/// lines of `files`, if a node is given twice in ways that disagree.
built_bucket build_bucket(std::uint32_t bucket, std::vector<record> records,
                          std::span<const std::filesystem::path> files);

}  // namespace troupe::graph::internal
