#pragma once

// Copies rows into new batches.

#include <cstdint>
#include <span>
#include <vector>

#include "troupe/data/batch.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::detail::datasets {

/// A position within one batch.
using row_index = std::uint32_t;

/// Throws `input_error` if a `row_index` cannot count that many.
row_index indexable(std::int64_t rows);

/// Stands for a null, where a position may be missing.
inline constexpr row_index no_row = UINT32_MAX;

/// A sort adds this last column, by which it can divide the rows that have equal keys.
inline constexpr const char* tag_column = "troupe: block";
data::batch without_tags(const data::batch& rows);

/// End to end. Nothing is copied if only one part has rows. Their columns are unified.
data::batch concatenate(std::vector<data::batch> parts);

/// Side by side. A name that is taken gets a number.
data::batch beside(const data::batch& left, const data::batch& right);

data::any_column take(const data::any_column& column, std::span<const row_index> positions);
data::batch take(const data::batch& rows, std::span<const row_index> positions);

/// Without most of what a slice keeps of its source: the text of views, or the unused entries of a large
/// dictionary that has no order.
formats::array compacted(const formats::array& column);
data::batch compacted(const data::batch& rows);

data::any_column take_or_null(const data::any_column& column, std::span<const row_index> positions);
data::batch shuffled(const data::batch& rows, random_stream draws);

/// Part `i` gets the rows whose entry in `part_of_row` is `i`, in their order.
std::vector<data::batch> partitioned(const data::batch& rows, std::span<const std::uint8_t> part_of_row,
                                     std::size_t parts);

}  // namespace troupe::detail::datasets
