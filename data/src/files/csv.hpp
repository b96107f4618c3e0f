#pragma once

#include "files/formats.hpp"
#include "text/csv_records.hpp"

namespace troupe::detail::datasets {

/// Finds the separator and the header in the first lines. Throws `bad_text` where that would be a guess.
csv_layout find_layout(std::string_view text, bool is_whole, const data::csv_options& options);

/// Throws `input_error` also if the file lacks a column that is read, or has another.
csv_layout layout_of_file(const std::string& file, const csv_format& format);

/// Throws `input_error` for a column whose numbers can be read in two ways.
csv_format csv_format_of(const std::vector<std::string>& files, const data::csv_options& options);

/// Throws `bad_text` unless the row has a cell for each name. Empty cells may follow.
void require_width(const class csv_records& row, const csv_layout& layout);

/// Throws `bad_text`.
data::batch parse_csv(std::string_view text, const csv_format& format);

}  // namespace troupe::detail::datasets
