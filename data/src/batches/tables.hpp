#pragma once

#include "troupe/data/batch.hpp"
#include "troupe/detail/formats/arrow_module.hpp"

namespace troupe::detail::datasets {

using formats::use_arrow;

/// Throws `input_error` for whole values. `purpose` completes the message, such as "be a key".
formats::array array_in(const data::named_column& column, std::string_view purpose);
formats::table table_in(const data::batch& rows, std::string_view purpose);
data::batch batch_from(formats::table columns);
std::vector<std::string> names_in(const data::batch& rows);
const data::any_column* find_column(const data::batch& rows, std::string_view name);

/// Decodes the dictionaries that have the `packed_flag`.
data::batch unpacked(const data::batch& rows);

}  // namespace troupe::detail::datasets
