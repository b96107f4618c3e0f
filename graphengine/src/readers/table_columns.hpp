#pragma once

#include "readers/table_layout.hpp"

namespace troupe::graph::internal {

using text_row = std::vector<std::string>;

/// Accepts a point or a comma as the decimal mark.
bool is_number(const std::string& cell);

bool names_ids(const text_row& row, table_of content);

/// Fills in the columns of `layout`, from the options, the header if there is one, and some rows. Throws
/// `bad_text` with no place.
void assign_columns(table_layout& layout, text_row header, const std::vector<text_row>& rows,
                    table_of content, const convert_options& options);

}  // namespace troupe::graph::internal
