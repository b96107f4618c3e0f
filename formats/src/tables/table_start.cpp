#include "troupe/detail/formats/table_start.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "troupe/detail/formats/cells.hpp"
#include "troupe/detail/formats/table_rows.hpp"
#include "troupe/detail/formats/text_file.hpp"

namespace troupe::detail::formats {
namespace {

constexpr std::size_t rows_looked_at = 200;

struct trial : table_start {
  std::size_t agreeing = 0;  ///< The rows of its width, if that is above 1.
};

template <class Rows>
void sample_rows(Rows row, trial& table) {
  std::map<std::size_t, std::size_t> by_width;
  std::string scratch;
  try {
    while (table.rows.size() < rows_looked_at && row.next()) {
      text_row& cells = table.rows.emplace_back(sampled_row{{}, row.filled(), row.start(), row.end()}).cells;
      for (const csv_cell& cell : row.cells()) cells.emplace_back(cell.unescaped(scratch));
      if (cells.size() > 1) ++by_width[cells.size()];
    }
  } catch (const bad_text&) {
    // Quotes go wrong with the wrong separator. With the right one, the parser will name the line.
  }
  for (const auto& [width, count] : by_width) {
    if (count >= table.agreeing) std::tie(table.width, table.agreeing) = std::pair{width, count};
  }
}

trial try_separator(std::string_view head, char separator, bool is_lenient) {
  trial table{{.separator = separator, .below_title = head.data()}};
  is_lenient ? sample_rows(table_rows{head, separator, false}, table)
             : sample_rows(csv_records{head, separator, false}, table);
  return table;
}

bool has_only_decimal_commas(const trial& table) {
  return std::ranges::all_of(table.rows, [](const sampled_row& row) {
    return std::ranges::all_of(row.cells, [](const std::string& cell) {
      return cell.find(',') == std::string::npos || is_number(cell);
    });
  });
}

trial find_separator(std::string_view head, bool is_lenient) {
  std::vector<trial> trials;
  for (const char separator : {'\t', ';', '|', ','})
    trials.push_back(try_separator(head, separator, is_lenient));
  // Cells seldom hold tabs, and commas inside numbers separate nothing.
  const auto rank = [](const trial& each) {
    return std::tuple{each.agreeing, each.separator == '\t',
                      each.separator != ',' && has_only_decimal_commas(each), each.width};
  };
  std::ranges::stable_sort(trials, std::greater{}, rank);
  const trial& best = trials.front();
  if (is_lenient) {
    // Cells may contain spaces, so a space must fit far better, unless it lines up columns of numbers.
    trial spaced = try_separator(head, ' ', true);
    if (spaced.agreeing > 2 * best.agreeing ||
        (spaced.agreeing >= best.agreeing && spaced.width > best.width &&
         std::ranges::all_of(spaced.rows.back().cells, [](const std::string& cell) {
           return parse_real(cell, '.', true).has_value();
         })))
      return spaced;
  }
  if (best.agreeing > 0 && rank(best) == rank(trials[1])) {
    throw bad_text{head.data(),
                   fmt::format("the separator could be '{}' or '{}'; the option `separator` says which",
                               trials[1].separator, best.separator)};
  }
  return best;
}

bool is_value(const std::string& cell) {
  return is_number(cell) || parse_truth(cell) ||
         std::ranges::any_of(date_formats(), [&](const std::string& format) {
           return parse_moment(cell, format).has_value();
         });
}

/// The rows at the top that are narrower than the table, or have only their first cell filled.
std::size_t count_narrow_rows(const trial& table) {
  std::size_t filled = 0;
  for (const sampled_row& row : table.rows)
    filled = std::max(filled, row.cells.size() == table.width ? row.filled : 0);
  const auto is_narrow = [&](const sampled_row& row) {
    // Between spaces, a title has as many cells as it has words.
    const bool is_wordy =
        table.separator == ' ' && row.cells.size() > table.width && !is_number(row.cells.front());
    return row.cells.size() < filled || (row.filled == 1 && filled > 1) || is_wordy;
  };
  return std::ranges::find_if_not(table.rows, is_narrow) - table.rows.begin();
}

/// Whether this is really one column in which a few cells happen to contain the separator.
bool is_single_column(const trial& table, std::size_t narrow) {
  const std::span rows{table.rows};
  if (table.agreeing == 0) return true;
  if (narrow == 0 || rows.front().cells.size() > 1) return false;
  // Such as `price`, and below it `1,5`.
  const bool has_decimal_commas = table.separator == ',' && table.width == 2 &&
                                  std::ranges::all_of(rows.subspan(1), [](const sampled_row& row) {
                                    return is_number(fmt::to_string(fmt::join(row.cells, ",")));
                                  });
  const auto below = rows.subspan(narrow);
  return has_decimal_commas || (below.size() == 1 && narrow > 1) ||
         (2 * table.agreeing <= below.size() + 1 && below.size() > table.agreeing);
}

/// Such as headings over groups of columns, and then the columns' own names.
bool has_two_headers(const trial& table) {
  if (table.rows.size() < 3 || table.rows[1].filled < table.width) return false;
  const text_row& first = table.rows[0].cells;
  const text_row& second = table.rows[1].cells;
  const auto has_values_below = [&](std::size_t column) {
    return std::ranges::all_of(std::span{table.rows}.subspan(2), [&](const sampled_row& row) {
      return column < row.cells.size() && is_value(row.cells[column]);
    });
  };
  return std::count(first.begin() + 1, first.end(), "") > 0 && std::ranges::none_of(second, is_value) &&
         std::ranges::none_of(second, means_null) &&
         std::ranges::any_of(std::views::iota(std::size_t{0}, table.width), has_values_below);
}

class title_judge {
public:
  title_judge(const trial& table, std::size_t narrow, const start_hints& options)
      : table_{table},
        options_{options},
        above_{std::span{table.rows}.first(narrow)},
        below_{std::span{table.rows}.subspan(narrow)} {}

  /// Says whether the narrow rows are a title. If not, they are the table's own.
  bool is_title() const {
    const bool is_padded =
        table_.separator != ' ' &&
        std::ranges::any_of(above_, [&](const sampled_row& row) { return row.cells.size() >= table_.width; });
    if (std::ranges::any_of(above_, [](const sampled_row& row) { return is_number(row.cells.front()); }) ||
        (is_padded && options_.header == false))
      return false;
    if (is_set_off() || has_header_below() || (!is_padded && is_text_above_numbers())) return true;
    // One cell cannot name several columns.
    if (options_.separator && !is_padded && above_.size() == 1 && options_.header != false &&
        !options_.is_lenient)
      return true;
    if (is_padded && below_.front().filled < table_.width) return false;
    throw bad_text{
        above_.front().start,
        fmt::format("this could be a title, or a row of the table; the option `skip_lines` says how many "
                    "lines lie above the table{}",
                    is_padded || options_.separator
                        ? ""
                        : ". If it has one column, give a `separator` that its cells do not hold")};
  }

private:
  bool are_sentences() const {
    return std::ranges::all_of(above_, [](const sampled_row& row) {
      return std::string_view{row.start, row.end}.find(' ') != std::string_view::npos;
    });
  }

  bool is_set_off() const {
    return above_.back().end != below_.front().start && (above_.size() == 1 || are_sentences());
  }

  static bool has_values_in(std::size_t column, std::span<const sampled_row> rows) {
    bool has_any = false;
    for (const sampled_row& row : rows) {
      if (column >= row.cells.size() || means_null(row.cells[column])) continue;
      if (!is_value(row.cells[column])) return false;
      has_any = true;
    }
    return has_any;
  }

  /// Names, with numbers or dates under one of them.
  bool has_header_below() const {
    const text_row& names = below_.front().cells;
    if (options_.header == false) return false;
    if (options_.is_header && options_.is_header(names)) return true;
    // Such as `Smith, J` in a single column.
    if (!options_.separator && table_.width == 2 &&
        std::string_view{below_.front().start, below_.front().end}.find(", ") != std::string_view::npos)
      return false;
    // A column may be named for a year.
    if (std::ranges::any_of(names, is_value) && !(are_sentences() && table_.width > 2)) return false;
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (!means_null(names[column]) && has_values_in(column, below_.subspan(1))) return true;
    }
    return false;
  }

  bool is_text_above_numbers() const {
    return (options_.is_lenient || options_.header == false) && has_values_in(0, below_);
  }

  const trial& table_;
  const start_hints& options_;
  std::span<const sampled_row> above_;
  std::span<const sampled_row> below_;
};

}  // namespace

table_start find_table(std::string_view head, const start_hints& options) {
  if (head.substr(0, 4).find('\0') != std::string_view::npos)
    throw bad_text{head.data(), "this is not UTF-8. UTF-16 needs a byte-order mark"};
  for (std::int64_t line = 0; line < options.skip_lines.value_or(0) && !head.empty(); ++line) take_line(head);
  trial table = options.separator ? try_separator(head, *options.separator, options.is_lenient)
                                  : find_separator(head, options.is_lenient);
  const std::size_t narrow = count_narrow_rows(table);
  if (!options.separator && !options.is_lenient && options.header != false && is_single_column(table, narrow))
    return try_separator(head, '\0', false);
  if (narrow == 0 && !options.skip_lines && options.header != false && has_two_headers(table))
    throw bad_text{table.rows[1].start,
                   "this could be the header, or the first row; the option `skip_lines` says how many lines "
                   "lie above the table"};
  if (narrow == 0 || options.skip_lines || !title_judge{table, narrow, options}.is_title()) return table;
  table.below_title = table.rows[narrow - 1].end;
  table.rows.erase(table.rows.begin(), table.rows.begin() + static_cast<std::ptrdiff_t>(narrow));
  return table;
}

}  // namespace troupe::detail::formats
