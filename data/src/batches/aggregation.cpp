#include "batches/aggregation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "batches/dtypes.hpp"
#include "batches/ordering.hpp"
#include "troupe/data/rows.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

using data::any_column;
using kind = data::aggregate::kind;
using members = std::span<const row_index>;

/// The rows of each group, with the groups in the order of their keys.
class group_list {
public:
  group_list(const data::batch& rows, std::span<const data::sort_key> keys) {
    const row_keys compared{rows, keys};
    order_ = compared.order();
    for (std::size_t first = 0, last = 0; first < order_.size(); first = last) {
      while (++last < order_.size() && std::is_eq(compared.compare(order_[first], compared, order_[last]))) {
      }
      groups_.push_back(members{order_}.subspan(first, last - first));
    }
  }

  template <class Reduce>
  auto each(const Reduce& reduce) const {
    std::vector<std::invoke_result_t<Reduce, members>> results;
    results.reserve(groups_.size());
    for (const members group : groups_) results.push_back(reduce(group));
    return results;
  }

private:
  std::vector<row_index> order_;
  std::vector<members> groups_;
};

std::vector<data::named_column> keys_of(const data::batch& rows, const group_list& list,
                                        const grouping& groups) {
  const auto firsts = list.each([](members group) { return group.front(); });
  std::vector<data::named_column> columns;
  columns.reserve(groups.keys.size());
  for (const data::sort_key& key : groups.keys)
    columns.push_back({key.column, take(rows[key.column], firsts)});
  return columns;
}

template <class T>
any_column sums_as(const data::named_column& column, const group_list& list, const std::string& result) {
  const tensor<T> numbers = numbers_as(column, dtype_of<T>, 1).template as<T>();
  return data::column_of(list.each([&](members group) {
    std::optional<T> total;
    for (const row_index row : group) {
      if (column.values.nulls()[row]) continue;
      T& sum = total ? *total : total.emplace();
      if constexpr (std::floating_point<T>) {
        sum += numbers[row];
      } else if (__builtin_add_overflow(sum, numbers[row], &sum)) {
        throw input_error{fmt::format("{} does not fit in {}", result, name_of(dtype_of<T>))};
      }
    }
    return total;
  }));
}

const any_tensor& single_numbers(const data::named_column& column) {
  const auto* numbers = std::get_if<any_tensor>(&column.values.values());
  if (!numbers || elements_per_row(*numbers) != 1) wrong_type(column, "single numbers");
  return *numbers;
}

any_column sums(const data::named_column& column, const group_list& list, const std::string& result) {
  const dtype type = single_numbers(column).type();
  if (is_floating(type)) return sums_as<double>(column, list, result);
  return type == dtype::uint64 ? sums_as<std::uint64_t>(column, list, result)
                               : sums_as<std::int64_t>(column, list, result);
}

any_column extremes(const data::named_column& column, const group_list& list, kind what) {
  const data::sort_key key = what == kind::max ? data::descending(column.name) : column.name;
  const row_keys compared{{column}, {&key, 1}};
  const auto is_before = [&](row_index a, row_index b) {
    return std::is_lt(compared.compare(a, compared, b));
  };
  return take(column.values, list.each([&](members group) { return std::ranges::min(group, is_before); }));
}

/// The count, the mean, and the sum of squared distances from it.
using moments = std::array<double, 3>;

/// Chan's formula, which unlike a sum of squares loses nothing to cancellation.
moments merged(const moments& a, const moments& b) {
  if (a[0] == 0 || b[0] == 0) return a[0] == 0 ? b : a;
  const double count = a[0] + b[0];
  const double gap = b[1] - a[1];
  // An infinite mean must stay so, where the gap to it would give NaN.
  const double mean = std::isfinite(gap) ? a[1] + gap * b[0] / count : a[1] + b[1];
  return {count, mean, a[2] + b[2] + gap * gap * a[0] * b[0] / count};
}

any_column moments_of(const data::named_column& column, const group_list& list) {
  const auto numbers = with_elements(single_numbers(column),
                                     [](auto all) { return std::vector<double>(all.begin(), all.end()); });
  return data::column_of(list.each([&](members group) {
    moments total{};
    for (const row_index row : group) {
      if (!column.values.nulls()[row]) total = merged(total, {1, numbers[row], 0});
    }
    return total;
  }));
}

any_column from_moments(const data::named_column& partial, const group_list& list, kind what) {
  const auto parts = read_column<moments>(partial);
  return data::column_of(list.each([&](members group) -> std::optional<double> {
    moments total{};
    for (const row_index row : group) total = merged(total, parts[row]);
    if (total[0] < (what == kind::mean ? 1 : 2)) return std::nullopt;
    return what == kind::mean ? total[1] : std::sqrt(total[2] / (total[0] - 1));
  }));
}

any_column partial_result(const data::batch& rows, const group_list& list, const data::aggregate& wanted) {
  const data::named_column column{wanted.column, wanted.column.empty() ? any_column{} : rows[wanted.column]};
  switch (wanted.what) {
    case kind::sum: return sums(column, list, wanted.name);
    case kind::min:
    case kind::max: return extremes(column, list, wanted.what);
    case kind::mean:
    case kind::stddev: return moments_of(column, list);
    case kind::count: break;
  }
  const auto is_present = [&](row_index row) { return !column.values.nulls()[row]; };
  return data::column_of(
      list.each([&](members group) -> std::int64_t { return std::ranges::count_if(group, is_present); }));
}

any_column final_result(const data::batch& partial, const group_list& list, const data::aggregate& wanted) {
  const data::named_column column{wanted.name, partial[wanted.name]};
  if (wanted.what == kind::count || wanted.what == kind::sum) return sums(column, list, wanted.name);
  if (wanted.what == kind::min || wanted.what == kind::max) return extremes(column, list, wanted.what);
  return from_moments(column, list, wanted.what);
}

data::batch aggregates(const data::batch& rows, const grouping& groups, decltype(partial_result) result) {
  const group_list list{rows, groups.keys};
  std::vector<data::named_column> columns = keys_of(rows, list, groups);
  for (const data::aggregate& wanted : groups.results)
    columns.push_back({wanted.name, result(rows, list, wanted)});
  return data::batch(std::move(columns));
}

data::aggregate named(kind what, std::string_view function, std::string column) {
  std::string name = fmt::format("{}({})", function, column);
  return {what, std::move(column), std::move(name)};
}

}  // namespace

data::batch partial_aggregates(const data::batch& rows, const grouping& groups) {
  return aggregates(rows, groups, partial_result);
}

data::batch final_aggregates(const data::batch& partial, const grouping& groups) {
  return aggregates(partial, groups, final_result);
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

using detail::datasets::named;

aggregate count() {
  return count({});
}

aggregate count(std::string column) {
  return named(aggregate::kind::count, "count", std::move(column));
}

aggregate sum(std::string column) {
  return named(aggregate::kind::sum, "sum", std::move(column));
}

aggregate min(std::string column) {
  return named(aggregate::kind::min, "min", std::move(column));
}

aggregate max(std::string column) {
  return named(aggregate::kind::max, "max", std::move(column));
}

aggregate mean(std::string column) {
  return named(aggregate::kind::mean, "mean", std::move(column));
}

aggregate stddev(std::string column) {
  return named(aggregate::kind::stddev, "stddev", std::move(column));
}

}  // namespace troupe::data
