#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "convert/record.hpp"
#include "format/bucket.hpp"

namespace troupe::graph::internal {

/// Readers number the types that they find by name from here, in the order in which they meet them.
inline constexpr std::int32_t provisional_type_min = 1 << 30;

/// By the type of the items, or `no_type` for any, and then by feature.
using feature_forms = std::map<std::pair<std::int32_t, std::int32_t>, feature_form>;

/// What building a bucket needs beside its records.
struct build_rules {
  bool drops_repeats = false;
  /// The final number of each provisional type.
  std::vector<std::int32_t> node_types{};
  std::vector<std::int32_t> edge_types{};
  std::vector<input_source> sources{};
  std::map<std::int32_t, std::string> node_feature_names{};
  feature_forms node_forms{};
  feature_forms edge_forms{};
};

/// All that the input says about one id.
struct row {
  std::int64_t id = 0;
  std::int32_t type = no_type;
  float weight = 0;
  std::span<record> mentions{};  ///< Node records by their basis, and then in input order.
  std::span<record> edges{};     ///< In their stored order.
};

/// A bucket's records, sorted so that the result does not depend on their order.
struct sorted_rows {
  /// `below` has the older layers, if there are any.
  sorted_rows(std::string_view buffer, const build_rules& rules, const bucket* below);
  sorted_rows(sorted_rows&&) = delete;

  std::vector<record> records;
  std::vector<row> rows;  ///< By type, then id.
};

}  // namespace troupe::graph::internal
