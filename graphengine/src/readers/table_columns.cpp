#include "readers/table_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "convert/numbers.hpp"
#include "troupe/detail/formats/csv_records.hpp"

namespace troupe::graph::internal {
namespace {

using role = table_layout::column table_layout::*;

role field_for(std::string_view name, table_of content) {
  constexpr std::array<role, column_role_count> fields{&table_layout::source,  &table_layout::target,
                                                       &table_layout::type,    &table_layout::weight,
                                                       &table_layout::created, &table_layout::removed};
  const std::optional<column_role> meaning = role_of(name, content);
  return meaning ? fields.at(static_cast<std::size_t>(*meaning)) : nullptr;
}

[[noreturn]] void refuse(std::string problem, table_of content) {
  throw bad_text{nullptr, fmt::format("{}; the option `{}_columns` says what each column is",
                                      std::move(problem), content == table_of::edges ? "edge" : "node")};
}

class assignment {
public:
  assignment(table_layout& layout, const std::vector<text_row>& rows, table_of content)
      : layout_{layout}, rows_{rows}, content_{content}, is_used_(layout.width) {}

  void by_names(const text_row& names) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const role meaning = field_for(names[i], content_);
      if (meaning && layout_.*meaning)
        refuse(fmt::format("{} means the same as an earlier column", shown(names[i])), content_);
      if (meaning) assign(meaning, i);
      // Data frames write their index under an empty name.
      if (names[i] == "-" || names[i].empty()) is_used_[i] = true;
    }
    if (content_ == table_of::nodes && !layout_.source && names.front().empty()) {
      if (!rows_.empty() && rows_.front().front() == "0")
        refuse("the first column, which has no name, could hold the ids or only count the rows", content_);
      assign(&table_layout::source, 0);
    }
    if (!layout_.source && !layout_.target) ids_by_position();
    if (!layout_.source && layout_.target == 1 && !is_used_[0]) assign(&table_layout::source, 0);
    layout_.has_type_names =
        layout_.type && !rows_.empty() && all_cells(*layout_.type, std::not_fn(is_number));
  }

  void by_position() {
    ids_by_position();
    if (content_ == table_of::nodes || layout_.width < 3) return;
    if (!all_cells(2, is_number)) refuse("the third column is no weight", content_);
    if (layout_.width > 3)
      refuse(
          "with no header, more than three columns could mean many things, unless the format is edgelist or "
          "tsv",
          content_);
    // Seconds since 1970, as in many published graphs.
    if (all_cells(2, [](const std::string& cell) { return parse_integer<std::int64_t>(cell) > 100'000'000; }))
      refuse("the third column could hold weights or times", content_);
    assign(&table_layout::weight, 2);
  }

  void group_features(const text_row& names, const feature_types& types) {
    if (!layout_.source || (content_ == table_of::edges && !layout_.target))
      refuse(content_ == table_of::edges ? "there must be a source and a target" : "there must be an id",
             content_);
    std::vector<feature_columns>& all = layout_.features;
    for (std::size_t i = 0; i < layout_.width; ++i) {
      if (is_used_[i]) continue;
      const bool is_numeric =
          all_cells(i, [](const std::string& cell) { return is_number(cell) || detail::means_null(cell); });
      if (is_numeric && !all.empty() && all.back().form.kind == feature_kind::dense &&
          all.back().first + all.back().count == i &&
          (names.empty() || is_same_feature(names[i], names[i - 1]))) {
        ++all.back().count;
        continue;
      }
      const auto id = static_cast<std::int32_t>(all.size());
      all.push_back({types.contains(id) ? form_named(id, types.at(id))
                                        : form_named(id, is_numeric ? "float32" : "string"),
                     i, 1});
      if (all.back().form.kind == feature_kind::sparse) refuse("a table has no sparse features", content_);
    }
  }

private:
  void assign(role meaning, std::size_t column) {
    layout_.*meaning = column;
    is_used_[column] = true;
  }

  void ids_by_position() {
    for (const role meaning : {&table_layout::source, &table_layout::target}) {
      const auto unused = std::find(is_used_.begin(), is_used_.end(), false);
      if (unused != is_used_.end()) assign(meaning, unused - is_used_.begin());
      if (content_ == table_of::nodes) return;
    }
  }

  template <class Predicate>
  bool all_cells(std::size_t column, Predicate holds) const {
    return std::ranges::all_of(
        rows_, [&](const text_row& row) { return column >= row.size() || std::invoke(holds, row[column]); });
  }

  table_layout& layout_;
  const std::vector<text_row>& rows_;
  table_of content_;
  std::vector<bool> is_used_;
};

}  // namespace

bool is_number(const std::string& cell) {
  std::string pointed = cell;
  std::ranges::replace(pointed, ',', '.');
  return parse_double(pointed).has_value();
}

bool names_ids(const text_row& row, table_of content) {
  const auto has = [&](role meaning) {
    return std::ranges::any_of(row,
                               [&](const std::string& name) { return field_for(name, content) == meaning; });
  };
  return std::ranges::none_of(std::span{row}.first(1), is_number) && has(&table_layout::source) &&
         (content == table_of::nodes || has(&table_layout::target));
}

void assign_columns(table_layout& layout, text_row header, const std::vector<text_row>& rows,
                    table_of content, const convert_options& options) {
  const bool is_of_edges = content == table_of::edges;
  if (const text_row& given = is_of_edges ? options.edge_columns : options.node_columns; !given.empty()) {
    if (given.size() > layout.width) refuse(fmt::format("there are only {} columns", layout.width), content);
    header = given;
    header.resize(layout.width, "feature");
  }
  layout.names = header;
  assignment columns{layout, rows, content};
  header.empty() ? columns.by_position() : columns.by_names(header);
  columns.group_features(header, is_of_edges ? options.edge_features : options.node_features);
}

}  // namespace troupe::graph::internal
