#include "batches/aggregation.hpp"

#include <fmt/format.h>

#include "batches/ordering.hpp"
#include "batches/tables.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

using data::any_column;
using kind = data::aggregate::kind;

std::vector<row_index> first_rows(const formats::row_groups& groups) {
  std::vector<row_index> firsts(groups.count, no_row);
  const std::span<const row_index> ids = ids_in(groups.ids);
  for (row_index row = 0, missing = firsts.size(); missing > 0; ++row) {
    if (firsts[ids[row]] != no_row) continue;
    firsts[ids[row]] = row;
    --missing;
  }
  return firsts;
}

any_column own_results(const data::batch& rows, const formats::row_groups& groups,
                       function_ref<data::batch(data::batch)> reduce) {
  if (groups.count == 0) return any_column{formats::typed("n")};
  const group_members members{groups};
  const data::batch grouped = take(unpacked(rows), members.rows);
  std::vector<data::batch> cells;
  cells.reserve(groups.count);
  for (std::int64_t group = 0; group < groups.count; ++group)
    cells.push_back(reduce(grouped.slice(members.starts[group], members.starts[group + 1])));
  return concatenate(std::move(cells)).columns().front().values;
}

any_column built_in_results(const data::batch& rows, const formats::row_groups& groups,
                            const data::aggregate& wanted, bool is_final) {
  const std::string& name = is_final ? wanted.name : wanted.column;
  const data::named_column column{name, name.empty() ? any_column{groups.ids} : rows[name]};
  // Whole values can be counted by their nulls.
  const formats::array values =
      wanted.what == kind::count ? inside_of(column.values) : array_in(column, "be aggregated");
  const auto what = static_cast<formats::reduction>(wanted.what);
  try {
    return any_column{is_final ? use_arrow().relations.merge(what, values, groups)
                               : use_arrow().relations.reduce(what, values, groups)};
  } catch (const input_error& cause) {
    throw input_error{fmt::format("{}: {}", wanted.name, cause.what())};
  }
}

data::batch aggregates(const data::batch& rows, const grouping& groups, bool is_final, group_function own) {
  const std::vector<std::string> keys = names_of(groups.keys);
  const formats::row_groups found = groups_of(rows, keys);
  std::vector<data::named_column> columns = unpacked(take(rows.select(keys), first_rows(found))).columns();
  for (std::size_t index = 0; const data::aggregate& wanted : groups.results) {
    const auto reduce = [&](data::batch group) { return own(index, std::move(group)); };
    columns.push_back(
        {wanted.name, wanted.what == kind::own
                          ? own_results(is_final ? rows.select({wanted.name}) : rows, found, reduce)
                          : built_in_results(rows, found, wanted, is_final)});
    ++index;
  }
  const data::batch results(std::move(columns));
  return keys.empty() ? results : take(results, sort_order(results, groups.keys));
}

data::aggregate aggregate_of(kind what, std::string_view function, std::string column) {
  std::string name = fmt::format("{}({})", function, column);
  return {what, std::move(column), std::move(name)};
}

}  // namespace

data::batch partial_aggregates(const data::batch& rows, const grouping& groups, group_function own) {
  return aggregates(rows, groups, false, own);
}

data::batch final_aggregates(const data::batch& partial, const grouping& groups, group_function own) {
  return aggregates(partial, groups, true, own);
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

using detail::datasets::aggregate_of;

aggregate count() {
  return count({});
}

aggregate count(std::string column) {
  return aggregate_of(aggregate::kind::count, "count", std::move(column));
}

aggregate sum(std::string column) {
  return aggregate_of(aggregate::kind::sum, "sum", std::move(column));
}

aggregate min(std::string column) {
  return aggregate_of(aggregate::kind::min, "min", std::move(column));
}

aggregate max(std::string column) {
  return aggregate_of(aggregate::kind::max, "max", std::move(column));
}

aggregate mean(std::string column) {
  return aggregate_of(aggregate::kind::mean, "mean", std::move(column));
}

aggregate stddev(std::string column) {
  return aggregate_of(aggregate::kind::stddev, "stddev", std::move(column));
}

}  // namespace troupe::data
