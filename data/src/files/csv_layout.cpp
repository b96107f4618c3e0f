#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "files/cells.hpp"
#include "files/csv.hpp"
#include "files/text.hpp"
#include "text/csv_records.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::size_t rows_looked_at = 100;

/// How the first rows look when they are split at one separator.
struct trial {
  char separator = ',';
  std::size_t width = 1;     ///< The commonest above 1.
  std::size_t agreeing = 0;  ///< The rows of that width.
  std::size_t first = 0;     ///< The first of them.
};

trial try_separator(std::string_view text, char separator) {
  std::map<std::size_t, trial> by_width;
  csv_records rows{text, separator, false};
  try {
    for (std::size_t row = 0; row < rows_looked_at && rows.next(); ++row) {
      const std::size_t width = rows.cells().size();
      if (width > 1) ++by_width.try_emplace(width, trial{separator, width, 0, row}).first->second.agreeing;
    }
  } catch (const bad_text&) {
    // Quotes go wrong with the wrong separator. With the right one, the parser will name the line.
  }
  trial best{separator};
  for (const auto& [width, each] : by_width) {
    if (each.agreeing >= best.agreeing) best = each;
  }
  return best;
}

std::string name_of_separator(char separator) {
  return separator == '\t' ? "a tab" : fmt::format("'{}'", separator);
}

trial find_separator(std::string_view text) {
  std::vector<trial> trials;
  for (const char separator : {',', ';', '\t', '|'}) trials.push_back(try_separator(text, separator));
  std::ranges::stable_sort(trials, std::greater{}, [](const trial& each) {
    return std::pair{each.agreeing, each.width};
  });
  const trial& best = trials[0];
  if (best.agreeing > 0 && best.agreeing == trials[1].agreeing && best.width == trials[1].width) {
    throw bad_text{text.data(),
                   fmt::format("the separator could be {} or {}; the option `separator` says which",
                               name_of_separator(best.separator), name_of_separator(trials[1].separator))};
  }
  return best;
}

bool is_all_numbers(const csv_records& row) {
  return std::ranges::all_of(row.cells(), [](const csv_cell& cell) {
    return cell.is_missing() || parse_real(cell.text, '.', true) || parse_real(cell.text, ',', true);
  });
}

/// A column may be named for a year, but hardly `5.1`.
bool has_fraction(const csv_records& row) {
  return std::ranges::any_of(row.cells(), [](const csv_cell& cell) {
    return cell.text.find('.') != std::string_view::npos && parse_real(cell.text, '.', true);
  });
}

/// Moves past the title, if there is one: lines with one cell, or narrow ones that a blank row ends.
void skip_title(csv_records& row, const trial& table) {
  csv_records after = row;
  for (std::size_t count = 0; count < rows_looked_at && after.filled() < table.width; ++count) {
    if (after.cells().size() >= table.width && after.filled() > 1) break;
    const bool is_one_cell = after.filled() == 1 && after.start() == row.start();
    if (!after.next()) break;
    if (is_one_cell || after.follows_blank()) row = after;
  }
}

/// Such as `name`, and right below it `Smith, J`.
bool is_prose_under_a_heading(std::string_view text, const csv_records& header, const trial& table) {
  const std::string_view line{header.start(), header.end()};
  const std::string_view above{text.data(), header.start()};
  return table.separator == ',' && !above.empty() && !header.follows_blank() &&
         above.find(',') == std::string_view::npos && line.find(", ") != std::string_view::npos;
}

std::vector<std::string> names_in(const csv_records& header, bool is_header) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  std::string scratch;
  for (std::size_t i = 0; i < (is_header ? header.filled() : header.cells().size()); ++i) {
    const std::string_view given = is_header ? header.cells()[i].unescaped(scratch) : "";
    const std::string& name = names.emplace_back(given.empty() ? fmt::format("column_{}", i + 1) : given);
    if (!taken.insert(name).second)
      throw bad_text{header.start(), fmt::format("the header has two columns named {}", shown(name))};
  }
  return names;
}

/// Whether the rows that a separator splits are rather the odd cells of a single column.
bool is_single_column(std::string_view text, const trial& table) {
  std::size_t rows = 0;
  csv_records row{text, table.separator, false};
  try {
    for (; rows < rows_looked_at && row.next(); ++rows) {
      if (rows == table.first && rows > 0 && is_all_numbers(row)) return true;
      if (table.first > 0 && rows > table.first && row.cells().size() == 1 && 2 * table.agreeing <= rows)
        return true;
    }
  } catch (const bad_text&) {
    return false;
  }
  return table.agreeing == 0 ||
         (table.first > 0 && table.agreeing == 1 && rows > 2 && table.first + 1 == rows);
}

}  // namespace

csv_layout find_layout(std::string_view text, bool is_whole, const data::csv_options& options) {
  const char* const start = text.data();
  for (std::int64_t line = 0; line < options.skip_lines.value_or(0) && !text.empty(); ++line) take_line(text);
  trial table = options.separator ? try_separator(text, *options.separator) : find_separator(text);
  // Text has no zero bytes, so that separator splits nothing.
  if (!options.separator && options.header != false && is_single_column(text, table)) table = {'\0'};

  csv_records row{text, table.separator, is_whole};
  if (!row.next()) return {.first_row = static_cast<std::size_t>(text.end() - start)};
  if (!options.skip_lines && options.header != false) skip_title(row, table);
  if (!options.separator && !options.skip_lines && is_prose_under_a_heading(text, row, table)) {
    throw bad_text{text.data(),
                   "this could be a title, or the header of one column whose cells hold commas; "
                   "give `skip_lines` for the one, or another `separator` for the other"};
  }
  require_utf8({row.start(), row.end()});
  if (!options.header && (is_all_numbers(row) || has_fraction(row))) {
    throw bad_text{row.start(),
                   "the first row holds numbers; the option `header` says whether they are "
                   "the columns' names"};
  }
  const bool has_header = options.header.value_or(true);
  return {table.separator, names_in(row, has_header),
          static_cast<std::size_t>((has_header ? row.end() : row.start()) - start)};
}

csv_layout layout_of_file(const std::string& file, const csv_format& format) {
  constexpr std::size_t head_bytes = 4 << 20;
  const std::unique_ptr<byte_stream> bytes = open_text(file).bytes;
  const std::int64_t lines = 4 * std::int64_t{rows_looked_at} + format.options.skip_lines.value_or(0);
  std::size_t wanted = 1 << 16;
  while (wanted < head_bytes && bytes->peek(wanted).size() >= wanted &&
         std::ranges::count(bytes->peek(wanted), '\n') < lines)
    wanted *= 2;
  const std::string_view text = bytes->peek(wanted);
  csv_layout layout;
  parse_located(file, 0, text, [&] { layout = find_layout(text, text.size() < wanted, format.options); });
  if (layout.names.empty()) return layout;

  const std::set<std::string_view> names{layout.names.begin(), layout.names.end()};
  for (const table_column& column : format.read.columns) {
    if (names.contains(column.name)) continue;
    throw input_error{fmt::format("{}: it lacks the column '{}', which other files have", file, column.name)};
  }
  if (names.size() > format.read.columns.size() && !format.read.has_others) {
    std::set<std::string_view> extra = names;
    for (const table_column& column : format.read.columns) extra.erase(column.name);
    throw input_error{fmt::format(
        "{}: it has the column {}, which other files lack; the option `columns` chooses among them", file,
        shown(*extra.begin()))};
  }
  return layout;
}

}  // namespace troupe::detail::datasets
