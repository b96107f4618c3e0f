// Untyped conversions between C++ objects and columns. Readers throw an `input_error` that names the column.
#pragma once

#include "troupe/data/batch.hpp"

namespace troupe::data {

/// `units` divided by 10 to the power of `scale`: 1.50 is `{150, 2}`.
struct decimal {
  std::int64_t units = 0;
  std::int32_t scale = 0;

  friend bool operator==(const decimal&, const decimal&) = default;
};

}  // namespace troupe::data

namespace troupe::detail::datasets {

[[noreturn]] void wrong_type(const data::named_column& column, std::string_view wanted);
bool has_nulls(const data::any_column& column);
void require_no_nulls(const data::named_column& column);
const data::named_column& only_column(const data::batch& rows, std::string_view wanted_type);
/// Whether these are the whole values that a map returned, rather than the fields of a struct.
bool holds_whole_values(const data::batch& rows);

/// Converts to `type` if no value changes, except for the rounding of a fraction.
any_tensor numbers_as(const data::named_column& column, dtype type, std::size_t per_row);
data::text_column text_in(const data::named_column& column);
/// Also accepts columns of tensors, bytes and maps.
data::list_column lists_in(const data::named_column& column);
data::batch fields_in(const data::named_column& column);
std::vector<any_tensor> tensors_in(const data::named_column& column);
std::vector<data::decimal> decimals_in(const data::named_column& column);

enum class time_kind : std::uint8_t { span, local, utc };

/// In units of that many nanoseconds, if no value changes. A time of day is a span.
std::vector<std::int64_t> times_in(const data::named_column& column, time_kind kind, std::int64_t unit_ns);

/// Gives a fixed-shape column if all shapes match, else a ragged one. Types and ranks must agree.
data::any_column column_of_tensors(const std::vector<any_tensor>& rows);
data::any_column column_of_ragged(const std::vector<any_tensor>& rows, dtype type, std::size_t dimensions);
data::any_column column_of_times(std::vector<std::int64_t> counts, time_kind kind, std::int64_t unit_ns);
data::any_column column_of_decimals(const std::vector<data::decimal>& rows);
data::any_column column_of_structs(const data::batch& fields);
/// The items of `entries` are structs of a key and a value.
data::any_column column_of_maps(const data::list_column& entries);

data::any_column without_nulls(const data::any_column& column);
/// The inverse of `without_nulls`: `present` holds the rows that are not null.
data::any_column spread_out(const data::any_column& present, const std::vector<bool>& is_null);

}  // namespace troupe::detail::datasets
