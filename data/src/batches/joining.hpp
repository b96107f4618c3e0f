// Joins two batches by a hash table of one.
#pragma once

#include "troupe/data/batch.hpp"
#include "troupe/data/options.hpp"

namespace troupe::detail::datasets {

struct joining {
  std::vector<std::string> keys{};
  data::join_options options{};  ///< With `right_keys` filled in.
  /// Of the left and the right. Otherwise one block may lack a column that another has.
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

/// For each row, the one of `parts` that all rows with its keys go to, or -1 if a null lets it go to any.
std::vector<std::int64_t> hash_parts(const data::batch& rows, const std::vector<std::string>& keys,
                                     std::int64_t parts);

}  // namespace troupe::detail::datasets
