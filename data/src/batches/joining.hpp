// Joins two batches by a hash table of one.
#pragma once

#include "troupe/data/batch.hpp"
#include "troupe/data/options.hpp"

namespace troupe::detail::datasets {

struct joining {
  std::vector<std::string> keys{};
  data::join_options options{};  ///< With `right_keys` filled in.
  /// For the left and the right side. If false, the side's blocks may differ in their columns.
  std::array<bool, 2> has_known_columns{};
};

/// Whether that side can be joined to each block of the other by itself.
bool may_broadcast(const joining& join, bool is_left);

/// The side that many blocks are joined to. A worker keeps its hash table.
struct broadcast_side {
  bool is_left = false;
};

/// A null matches nothing. A side with no columns has no rows, and adds no columns.
data::batch joined_rows(const data::batch& left, const data::batch& right, const joining& join,
                        std::optional<broadcast_side> shared = {});

/// Each row's partition by the hash of its keys, or -1 if a key is null and any partition will do.
std::vector<std::int64_t> hash_parts(const data::batch& rows, const std::vector<std::string>& keys,
                                     std::int64_t parts);

}  // namespace troupe::detail::datasets
