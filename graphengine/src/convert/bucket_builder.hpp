#pragma once

#include <filesystem>
#include <vector>

#include "convert/columns.hpp"
#include "convert/rows.hpp"
#include "format/manifest.hpp"

namespace troupe::graph::internal {

/// What the manifest needs to know of one layer of a bucket.
struct built_bucket {
  fingerprint file{};
  std::uint64_t rows = 0;
  std::uint64_t edges = 0;
  std::vector<stratum> node_strata{};
  std::vector<stratum> edge_strata{};
  std::int64_t greatest_target = 0;
  feature_widths node_features{};
  feature_widths edge_features{};
};

/// Writes the records to `path`, unless they add nothing to the layers `below`. Throws `input_error`, naming
/// where they were given, if a node is given twice in ways that disagree.
built_bucket build_bucket(std::uint32_t number, std::string_view records, const build_rules& rules,
                          const bucket* below, const std::filesystem::path& path);

}  // namespace troupe::graph::internal
