// Infers the layout and the types of CSV files, and reads and writes their rows.
#pragma once

#include <map>

#include "troupe/detail/formats/arrow_module.hpp"
#include "troupe/detail/formats/table_start.hpp"

namespace troupe::detail::formats {

using declared_types = std::map<std::string, std::string>;

/// What is left unset is worked out from the files.
struct csv_dialect {
  std::optional<char> separator{};
  std::optional<char> decimal{};
  std::optional<bool> header{};
  std::optional<std::int64_t> skip_lines{};
  std::optional<std::string> date_format{};
  bool guard_formulas = true;
  bool pad_short_rows = false;
  std::optional<bool> keep_empty_rows{};
};

struct csv_column {
  array type{};
  std::int32_t cell = 0;  ///< Its place in a row.
  char decimal = '.';
  std::string date_format{};  ///< For `strptime`. Empty for ISO 8601.
  bool is_declared = false;   ///< By the user, who may want `007` to be 7.
  bool is_quoted = false;     ///< It is text that is always in quotes, so a bare `NA` is a null.
};

struct csv_layout {
  char separator = ',';
  std::vector<std::string> names{};
  std::size_t first_row = 0;  ///< An offset in the text.
};

struct csv_format {
  csv_dialect dialect{};
  std::vector<csv_column> columns{};
  bool has_others = false;  ///< Whether the files may have columns that are not read.
  csv_layout layout{};
};

// The parsing functions throw `bad_text`, and the others `input_error`.

/// Gives each column the narrowest type that changes no cell. With `wanted`, it leaves the others out.
csv_format survey_csv(const std::vector<file_entry>& files, const csv_dialect& dialect,
                      const declared_types& types, const std::vector<std::string>& wanted);
/// Refuses a file that lacks a column which is read, or has another.
csv_layout layout_of_file(const std::string& file, const csv_format& format);
/// `text` holds whole rows of the file that `format.layout` describes.
table parse_csv(std::string_view text, const csv_format& format);

struct csv_style {
  char separator = ',';
  bool guard_formulas = true;
};

std::string csv_header(const table& columns, const csv_style& style);
std::string csv_rows(const table& columns, const csv_style& style);
/// Converts the output of `csv_rows` from the columns `from` to the columns `to`.
std::string rearranged_csv(std::string_view rows, const table& from, const table& to, char separator);

}  // namespace troupe::detail::formats
