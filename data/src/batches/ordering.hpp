#pragma once

#include <compare>
#include <optional>
#include <span>
#include <vector>

#include "batches/gather.hpp"
#include "troupe/data/options.hpp"

namespace troupe::detail::datasets {

/// Some columns of a batch, in a form that is quick to compare.
class row_keys {
public:
  /// Throws `input_error` unless each key names a column of single numbers or of text.
  row_keys(const data::batch& rows, std::span<const data::sort_key> keys);

  /// `other` has the same keys, of the same types.
  std::strong_ordering compare(row_index row, const row_keys& other, row_index other_row) const;

  /// The rows from first to last. Equal ones keep their order.
  std::vector<row_index> order() const;

private:
  struct key {
    /// Ordered as the rows are. For nulls and for text, rows of equal rank may still differ.
    std::vector<std::uint64_t> ranks;
    data::null_mask nulls;
    std::optional<data::text_column> text;
    bool is_descending;
  };

  row_index rows_;
  std::vector<key> keys_;
};

}  // namespace troupe::detail::datasets
