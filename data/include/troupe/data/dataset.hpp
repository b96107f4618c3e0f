#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "troupe/data/planned_rows.hpp"

namespace troupe::data {

class groups;
class pipeline;

/// One item, a braced list or a vector.
template <class T>
struct one_or_more {
  one_or_more(std::convertible_to<T> auto one) : all{T{std::move(one)}} {}
  one_or_more(std::initializer_list<T> several) : all{several} {}
  one_or_more(std::vector<T> several) : all{std::move(several)} {}

  std::vector<T> all;
};

/// Rows in order, divided into blocks that workers compute. Nothing runs until the rows are read.
class dataset : public transforms<dataset> {
public:
  using transforms::transforms;

  /// The same rows in the same order, in blocks whose sizes differ by at most one.
  [[nodiscard]] dataset repartition(std::int64_t blocks) const;

  /// All orders are equally likely.
  [[nodiscard]] dataset random_shuffle(const shuffle_options& options = {}) const;

  /// Rows with equal keys keep their order.
  [[nodiscard]] dataset sort(one_or_more<sort_key> keys) const;

  [[nodiscard]] groups group_by(one_or_more<std::string> keys) const;

  /// One row, with aggregates over all rows. An empty dataset gives none.
  [[nodiscard]] dataset aggregate(one_or_more<data::aggregate> results) const;

  /// Pairs these rows with those of `other` that have the same keys. A null matches nothing.
  [[nodiscard]] dataset join(const dataset& other, one_or_more<std::string> keys,
                             join_options options = {}) const;

  [[nodiscard]] dataset union_with(const dataset& other) const;

  /// Adds the columns of `other`, which must have as many rows. A duplicate name gets `_1`.
  [[nodiscard]] dataset zip(const dataset& other) const;

  /// Runs the plan now, and keeps its blocks in the object stores while the result lives.
  [[nodiscard]] dataset materialize() const;

  [[nodiscard]] pipeline window(const window_options& options = {}) const;

  /// As `pipeline::repeat`, with all blocks in one window.
  [[nodiscard]] pipeline repeat(std::optional<std::int64_t> epochs = {}) const;
};

class groups {
public:
  groups(const dataset& rows, std::vector<std::string> keys) : rows_{rows}, keys_{std::move(keys)} {}

  /// A row for each group, sorted by key: the key columns, and then the results.
  [[nodiscard]] dataset aggregate(one_or_more<data::aggregate> results) const;

  /// Replaces the rows of each group, which come as one batch, with `F(batch, extra...)`.
  template <auto F, class... Extra>
  [[nodiscard]] dataset map_groups(const map_options& options, const Extra&... extra) const {
    return dataset{with_group_map(detail::inside_of(rows_), keys_,
                                  detail::datasets::batch_mapper<F>(extra...), options)};
  }
  template <auto F, class... Extra>
  [[nodiscard]] dataset map_groups(const Extra&... extra) const {
    return map_groups<F>(map_options{}, extra...);
  }
  template <detail::capturing F>
  void map_groups(const auto&...) const;

private:
  dataset rows_;
  std::vector<std::string> keys_;
};

/// Prints `Dataset(num_blocks=5, num_rows=2708, schema={id: int64})`, with `?` for what only a run can tell.
std::ostream& operator<<(std::ostream& out, const dataset& rows);

}  // namespace troupe::data
