#pragma once

#include <string>
#include <vector>

#include "convert/rows.hpp"
#include "format/bucket.hpp"
#include "format/manifest.hpp"

namespace troupe::graph::internal {

struct built_bucket {
  bucket_arrays<owned> content{};
  std::vector<stratum> node_strata{};
  std::vector<stratum> edge_strata{};
  std::int64_t greatest_target = 0;
};

/// Throws `input_error`, naming two lines of `files`, if a node is given twice in ways that disagree.
built_bucket build_bucket(std::uint32_t bucket, const sorted_rows& sorted,
                          const std::vector<std::string>& files);

}  // namespace troupe::graph::internal
