#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "troupe/data/batch.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::detail::datasets {

/// A position within one batch.
using row_index = std::uint32_t;

/// Returns `rows` as a `row_index`. Throws `input_error` if it does not fit.
row_index indexable(std::int64_t rows);

/// Stands for a null, where a position may be missing.
inline constexpr row_index no_row = UINT32_MAX;

/// A sort appends this column so that it can split a run of equal keys across blocks.
inline constexpr const char* tag_column = "troupe: block";
data::batch without_tags(const data::batch& rows);

/// Appends the parts, unifying their columns. Nothing is copied if only one part has rows.
data::batch concatenate(std::vector<data::batch> parts);

/// Puts the columns of both side by side. A duplicate name gets a numeric suffix.
data::batch beside(const data::batch& left, const data::batch& right);

data::any_column take(const data::any_column& column, std::span<const row_index> positions);
data::batch take(const data::batch& rows, std::span<const row_index> positions);

/// Frees what a slice pins but does not use: the text of views, and most of a large unordered dictionary.
formats::array compacted(const formats::array& column);
data::batch compacted(const data::batch& rows);

data::any_column take_or_null(const data::any_column& column, std::span<const row_index> positions);
data::batch shuffled(const data::batch& rows, random_stream draws);

/// Part `i` gets the rows whose entry in `part_of_row` is `i`, in their order.
std::vector<data::batch> partitioned(const data::batch& rows, std::span<const std::uint8_t> part_of_row,
                                     std::size_t parts);

}  // namespace troupe::detail::datasets
