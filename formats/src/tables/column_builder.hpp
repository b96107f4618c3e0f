#pragma once

#include "troupe/detail/formats/csv.hpp"
#include "troupe/detail/formats/csv_records.hpp"

namespace troupe::detail::formats {

/// Makes a column of one of the types that are inferred from text: 64-bit numbers, strings, dates and times.
/// Arrow's converters would need every cell checked first, which left `read_csv` 0.6 of its speed.
class column_builder {
public:
  static bool can_make(const array& type);
  /// The `column` must outlive it.
  column_builder(const csv_column& column, bool drops_guards);

  /// Throws `bad_text` if the cell is not of the column's type.
  void add(const csv_cell& cell);
  /// Makes room for that many times the rows so far.
  void reserve(double factor);
  array finish() &&;

private:
  /// The usual spellings, which need no further check. Returns false for any other.
  bool add_plain(const csv_cell& cell);
  void add_any(const csv_cell& cell);
  bool add_value(std::string_view cell);
  bool add_moment(std::string_view cell);
  void add_null();

  const csv_column& column_;
  char kind_;  ///< The first letter of its format.
  bool drops_guards_;
  std::int64_t rows_ = 0;
  std::vector<std::int64_t> null_rows_;
  std::vector<std::int64_t> long_values_;
  std::vector<std::int32_t> short_values_;  ///< Days, or the offsets of the text.
  std::string text_;
  std::string scratch_;
};

/// The text of a cell in a column of strings or bytes, with quotes still doubled. None if it is null.
std::optional<csv_cell> text_in(csv_cell cell, const csv_column& column, bool drops_guards);

}  // namespace troupe::detail::formats
