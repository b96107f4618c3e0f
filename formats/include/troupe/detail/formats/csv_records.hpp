#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/detail/formats/byte_stream.hpp"

namespace troupe::detail {

inline constexpr std::size_t columns_max = 100'000;

struct csv_cell {
  std::string_view text;  ///< Without its quotes, or the spaces around it.
  bool is_quoted;
  bool is_escaped = false;  ///< It has a doubled quote.

  /// With each doubled quote as one. The result may lie in `scratch`.
  std::string_view unescaped(std::string& scratch) const;
  bool is_missing() const { return text.empty() && !is_quoted; }
};

/// Lower-case `nan` is left out because troupe writes it for the number.
inline constexpr std::array<std::string_view, 9> null_words{"",     "NA",   "N/A",  "n/a", "#N/A",
                                                            "NULL", "null", "None", "NaN"};

/// Empty, or such as `NA`. Only outside columns of text does that mean null.
inline bool means_null(std::string_view cell) {
  const bool starts_with_digit = !cell.empty() && cell.front() >= '0' && cell.front() <= '9';
  return !starts_with_digit && std::ranges::find(null_words, cell) != null_words.end();
}

/// Splits text into rows of cells. A quote counts only at the start of a cell.
class csv_records {
public:
  /// Unless the text `is_whole`, a quote that is still open at its end just ends the rows.
  csv_records(std::string_view text, char separator, bool is_whole = true)
      : next_{text.data()}, end_{text.data() + text.size()}, separator_{separator}, is_whole_{is_whole} {}

  /// Moves to the next row that has a value, or with `keeps_empty` a separator. Throws `bad_text`.
  bool next(bool keeps_empty = false);
  void move_to(const char* place) { next_ = place; }

  void pad_to(std::size_t width) { cells_.resize(std::max(width, cells_.size()), {{start_, start_}, false}); }

  const std::vector<csv_cell>& cells() const { return cells_; }
  /// The number of cells up to the last that is not empty.
  std::size_t filled() const;
  const char* start() const { return start_; }
  const char* end() const { return next_; }

private:
  bool read_row();
  // These return where the cell ends, or null if its quote is still open.
  const char* read_quoted(const char* opening);
  const char* read_bare(const char* first);
  const char* skip_spaces(const char* next) const;

  const char* start_ = nullptr;
  const char* next_;
  const char* end_;
  char separator_;
  bool is_whole_;
  std::vector<csv_cell> cells_;
};

/// Throws `bad_text` unless the row has a cell for each name. Empty cells may follow.
void require_width(const csv_records& row, const std::vector<std::string>& names);
/// Whether every quote opens a cell, closes one, or is doubled inside one.
bool has_regular_quotes(std::string_view text, char separator);

/// The bytes up to the end of the row that reaches `at_least`, in text that starts with a row. With a
/// `separator`, a line break in quotes ends no row. A row that is too long is left for the parser to refuse.
std::size_t size_of_rows(byte_stream& text, std::size_t at_least, std::optional<char> separator);
/// The same, but it goes on to a row that has a value. So a block ends in empty rows only at the text's end.
std::size_t size_of_filled_rows(byte_stream& text, std::size_t at_least, char separator);

}  // namespace troupe::detail
