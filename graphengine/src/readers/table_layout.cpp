#include "readers/table_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "convert/numbers.hpp"
#include "readers/table_columns.hpp"
#include "troupe/detail/formats/cell_survey.hpp"
#include "troupe/detail/formats/csv_records.hpp"
#include "troupe/detail/formats/table_rows.hpp"
#include "troupe/detail/formats/table_start.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

using detail::formats::sampled_row;
using trial = detail::formats::table_start;

bool has_number(const text_row& row) {
  return std::ranges::any_of(row, is_number);
}

/// The width without the trailing columns that are empty in every row.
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
             return cell.find('.') == std::string::npos && detail::formats::decimal_mark_of(cell) == ',';
           });
         });
}

std::optional<std::string> date_format_in(const std::vector<text_row>& rows, table_layout::column column,
                                          const convert_options& options) {
  detail::formats::date_survey dates{options.date_format};
  const std::string* example = nullptr;
  for (const text_row& row : rows) {
    if (!column || *column >= row.size() || detail::means_null(row[*column])) continue;
    example = &row[*column];
    dates.add(*example);
  }
  try {
    return example && dates.is_possible() ? std::optional{dates.format()} : options.date_format;
  } catch (const input_error& doubt) {
    throw bad_text{nullptr, fmt::format("{} {}", shown(*example), doubt.what())};
  }
}

void refuse_known_traps(std::string_view head, const convert_options& options) {
  const std::string_view first = head.substr(0, detail::find_line_ending(head));
  const auto refuse = [&](const char* problem) { throw bad_text{head.data(), problem}; };
  if (detail::formats::is_comment(first) || !options.edge_columns.empty()) return;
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
  const detail::formats::start_hints known{options.separator, options.header, options.skip_lines, true,
                                           [&](const text_row& row) { return names_ids(row, content); }};
  detail::formats::table_rows sizes{head, ' ', false};
  const trial table =
      find_table(is_matrix_market && sizes.next() ? std::string_view{sizes.end(), head.end()} : head, known);
  if (table.rows.empty()) return {.first_row = is_matrix_market ? head.size() : 0};

  const sampled_row& first = table.rows.front();
  const bool has_header = options.header ? *options.header : is_header(table, content);
  table_layout layout{
      .separator = table.separator,
      .first_row = static_cast<std::size_t>((has_header ? first.end : first.start) - head.data()),
      .width = filled_width(table, has_header ? first.cells.size() : table.width),
      .has_decimal_commas = has_decimal_commas(table),
      .is_symmetric =
          is_matrix_market ? banner.find("general") == std::string_view::npos : banner.starts_with("% sym"),
      .is_bipartite = banner.starts_with("% bip")};
  if (has_header) layout.header.assign(first.cells.data(), first.cells.data() + layout.width);
  std::vector<text_row> rows;
  for (const sampled_row& row : std::span{table.rows}.subspan(has_header ? 1 : 0)) rows.push_back(row.cells);
  try {
    assign_columns(layout, layout.header, rows, content, options);
    layout.date_format = date_format_in(rows, layout.created ? layout.created : layout.removed, options);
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
  if (!has_header) layout.first_row = table.below_title - head.data();
  return layout;
}

void bind_ends(table_layout& layout, reading& job) {
  const auto name = [&](table_layout::column at) { return layout.names.empty() ? "" : layout.names[*at]; };
  const std::optional<bool> shared_ids =
      layout.is_bipartite ? job.shared_ids().value_or(false) : job.shared_ids();
  layout.ends = ends_of_columns(job.output, name(layout.source), name(layout.target), shared_ids,
                                layout.type.has_value());
  if (layout.ends.type && layout.type)
    throw input_error{
        "where each column is a node type, all edges are of one type; `from_tables` takes several"};
}

void bind_features(table_layout& layout, table_of content, reading& job) {
  const feature_types& declared =
      content == table_of::edges ? job.options.edge_features : job.options.node_features;
  schema& names = job.output.names();
  std::vector<std::string> taken;
  for (feature_columns& each : layout.features) {
    const std::string name =
        layout.names.empty() ? "" : feature_name(layout.names[each.first], each.count, taken);
    const bool is_declared = declared.contains(each.form.id);
    each.form.id = names.feature_id(content, name, each.form.id,
                                    each.count == 1 && each.form.kind == feature_kind::dense);
    // Added rows are read as the earlier ones were stored.
    const feature_info* const stored =
        is_declared ? nullptr : names.stored_form(content, each.form.id, layout.ends.type);
    if (stored && !stored->versioned &&
        (stored->kind == feature_kind::dense || (stored->kind == feature_kind::string && each.count == 1)))
      each.form = form_of(*stored);
  }
}

}  // namespace

table_layout layout_of(const std::string& file, table_of content, const convert_options& options) {
  const std::string head = head_of(file);
  table_layout layout;
  detail::parse_located(file, 0, head, [&] { layout = layout_in(head, content, options); });
  return layout;
}

void bind_names(table_layout& layout, const std::string& file, table_of content, reading& job) {
  if (layout.width == 0) return;
  try {
    if (content == table_of::edges) bind_ends(layout, job);
  } catch (const input_error& cause) {
    throw input_error{fmt::format("{}: {}", file, cause.what())};
  }
  bind_features(layout, content, job);
}

}  // namespace troupe::graph::internal
