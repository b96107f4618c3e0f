#include "readers/table_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>

#include "convert/numbers.hpp"
#include "readers/table_columns.hpp"
#include "readers/table_rows.hpp"
#include "text/csv_records.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t rows_looked_at = 1000;

struct sampled_row {
  text_row cells;
  const char* start;
  const char* end;
};

/// The first rows, as one separator splits them.
struct trial {
  trial(std::string_view head, char given) : separator{given} {
    std::map<std::size_t, std::size_t> by_width;
    std::string scratch;
    try {
      for (table_rows row{head, separator, false}; rows.size() < rows_looked_at && row.next();) {
        text_row& cells = rows.emplace_back(sampled_row{{}, row.start(), row.end()}).cells;
        for (const detail::csv_cell& cell : row.cells()) cells.emplace_back(cell.unescaped(scratch));
        if (row.filled() > 1) ++by_width[cells.size()];
      }
    } catch (const bad_text&) {
      // Quotes go wrong with the wrong separator. With the right one, the parser will name the line.
    }
    for (const auto& [size, count] : by_width) {
      if (count >= agreeing) std::tie(width, agreeing) = std::pair{size, count};
    }
  }

  char separator;
  std::vector<sampled_row> rows;
  std::size_t width = 1;  ///< The commonest above 1.
  std::size_t agreeing = 0;
};

/// Names and numbers may hold spaces and commas, so those come last, and must do far better.
trial best_trial(std::string_view head) {
  trial best{head, '\t'};
  for (const char separator : {';', '|', ',', ' '}) {
    trial next{head, separator};
    const bool is_aligned = separator == ' ' && next.agreeing >= best.agreeing && next.width > best.width &&
                            std::ranges::all_of(next.rows.back().cells, [](const std::string& cell) {
                              return parse_double(cell).has_value();
                            });
    if (next.agreeing > 2 * best.agreeing || is_aligned || best.rows.empty()) best = std::move(next);
  }
  return best;
}

bool has_number(const text_row& row) {
  return std::ranges::any_of(row, is_number);
}

/// Drops the lines above the table: those with one cell, and narrow ones that a blank line ends.
void drop_title(trial& table) {
  const auto is_narrow = [&](const sampled_row& row) {
    const auto filled =
        std::ranges::count_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
    const bool follows_index = row.cells.size() == 2 && row.cells.front().empty();
    return table.width > 1 && ((filled == 1 && !follows_index) || row.cells.size() != table.width);
  };
  std::size_t title = 0;
  for (; title + 1 < table.rows.size() && is_narrow(table.rows[title]); ++title) {
    const sampled_row& row = table.rows[title];
    const bool is_prose = !is_number(row.cells.front()) && has_number(table.rows.back().cells) &&
                          is_number(table.rows.back().cells.front());
    const bool is_one_cell =
        std::all_of(row.cells.begin() + 1, row.cells.end(), std::mem_fn(&std::string::empty));
    if (is_number(row.cells.front()) || (!is_prose && !is_one_cell && row.end == table.rows[title + 1].start))
      break;
  }
  table.rows.erase(table.rows.begin(), table.rows.begin() + static_cast<std::ptrdiff_t>(title));
}

/// Without the columns at the end that are empty in every row.
std::size_t filled_width(const trial& table, std::size_t width) {
  const auto lacks_last = [&](const sampled_row& row) {
    return row.cells.size() < width || row.cells[width - 1].empty();
  };
  while (width > 1 && std::ranges::all_of(table.rows, lacks_last)) --width;
  return width;
}

bool is_header(const trial& table, table_of content) {
  const text_row& first = table.rows.front().cells;
  const std::span rest = std::span{table.rows}.subspan(1);
  const auto ids =
      std::span{first}.first(std::min<std::size_t>(first.size(), content == table_of::edges ? 2 : 1));
  if (names_ids(first, content) || first.front().empty()) return true;
  for (std::size_t i = 0; i < first.size() && !rest.empty(); ++i) {
    const auto is_numeric = [&](const sampled_row& row) {
      return i < row.cells.size() && is_number(row.cells[i]);
    };
    if (!first[i].empty() && !is_number(first[i]) && !detail::means_null(first[i]) &&
        std::ranges::all_of(rest, is_numeric))
      return true;
  }
  const auto comes_again = [&](const std::string& id) {
    return std::ranges::any_of(rest,
                               [&](const sampled_row& row) { return std::ranges::count(row.cells, id) > 0; });
  };
  if (has_number(first) || std::ranges::any_of(ids, comes_again)) return false;
  throw bad_text{table.rows.front().start,
                 fmt::format("{} could be an id or the name of a column; the option `header` says which",
                             shown(first.front()))};
}

bool has_decimal_commas(const trial& table) {
  return table.separator != ',' && std::ranges::any_of(table.rows, [](const sampled_row& row) {
           return std::ranges::any_of(row.cells, [](const std::string& cell) {
             return cell.find(',') != std::string::npos && is_number(cell) && !is_ambiguous_number(cell);
           });
         });
}

void refuse_known_traps(std::string_view head, const convert_options& options) {
  const std::string_view first = head.substr(0, detail::find_line_ending(head));
  const auto refuse = [&](const char* problem) { throw bad_text{head.data(), problem}; };
  if (first.starts_with("% bip"))
    refuse(
        "this graph's two sides number their nodes separately, but troupe has one set of ids; give each side "
        "a prefix");
  if (is_comment(first) || !options.edge_columns.empty()) return;
  if (first.find(" {'") != std::string_view::npos || first.ends_with(" {}"))
    refuse(
        "the rows end in Python dictionaries; save the graph with networkx's write_weighted_edgelist, or "
        "with data=False");
  if (const std::size_t colons = first.find("::");
      colons != std::string_view::npos && parse_plain_id(first.substr(0, colons)))
    refuse("'::' is not known as a separator; replace it with a tab");
}

table_layout layout_in(std::string_view head, table_of content, const convert_options& options) {
  const std::string banner = boost::to_lower_copy(std::string{head.substr(0, detail::find_line_ending(head))},
                                                  std::locale::classic());
  const bool is_matrix_market = banner.starts_with("%%matrixmarket");
  refuse_known_traps(head, options);
  trial table = best_trial(head);
  if (is_matrix_market && !table.rows.empty()) {
    const char* const after_sizes = table.rows.front().end;
    table = best_trial({after_sizes, head.end()});
  }
  const std::size_t rows_with_title = table.rows.size();
  drop_title(table);
  if (table.rows.empty()) return {.first_row = is_matrix_market ? head.size() : 0};

  const sampled_row first = table.rows.front();
  const bool has_header = options.header ? *options.header : is_header(table, content);
  table_layout layout{
      .separator = table.separator,
      .first_row = static_cast<std::size_t>((has_header ? first.end : first.start) - head.data()),
      .width = filled_width(table, has_header ? first.cells.size() : table.width),
      .has_decimal_commas = has_decimal_commas(table),
      .is_symmetric =
          is_matrix_market ? banner.find("general") == std::string_view::npos : banner.starts_with("% sym")};
  if (has_header) layout.header.assign(first.cells.data(), first.cells.data() + layout.width);
  std::vector<text_row> rows;
  for (sampled_row& row : std::span{table.rows}.subspan(has_header ? 1 : 0))
    rows.push_back(std::move(row.cells));
  try {
    assign_columns(layout, layout.header, rows, content, options);
  } catch (bad_text& bad) {
    bad.at = first.start;
    throw;
  }
  const std::size_t odd_rows = std::ranges::count_if(rows, [&](const text_row& row) {
    const auto is_text = [&](table_layout::column at) {
      return at && *at < row.size() && !parse_plain_id(row[*at]);
    };
    return is_text(layout.source) || is_text(layout.target);
  });
  layout.has_numeric_ids = rows.size() > 2 && odd_rows <= 1 + rows.size() / 100;
  // What looks like a comment above the table could be its first row, so the parser must see it.
  if (!has_header && table.rows.size() == rows_with_title && !is_matrix_market) layout.first_row = 0;
  return layout;
}

}  // namespace

bool is_ambiguous_number(std::string_view cell) {
  const std::string_view digits = cell.substr(cell.starts_with('-') ? 1 : 0);
  const std::size_t comma = digits.find(',');
  return comma >= 1 && comma <= 3 && digits.size() == comma + 4 && !digits.starts_with('0');
}

table_layout layout_of(const std::string& file, table_of content, const convert_options& options) {
  const std::string head = head_of(file);
  table_layout layout;
  detail::parse_located(file, 0, head, [&] { layout = layout_in(head, content, options); });
  return layout;
}

}  // namespace troupe::graph::internal
