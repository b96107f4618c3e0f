#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "troupe/data/expression.hpp"
#include "troupe/data/file_options.hpp"
#include "troupe/data/options.hpp"
#include "troupe/data/shard.hpp"
#include "troupe/data/stats.hpp"
#include "troupe/detail/datasets/mapper.hpp"
#include "troupe/drawing_options.hpp"
#include "troupe/report.hpp"

namespace troupe::detail::datasets {

struct plan;
using plan_ptr = std::shared_ptr<const plan>;

plan_ptr with_map(const plan& before, mapper function, const data::map_options& options = {});
plan_ptr with_group_map(const plan& before, const std::vector<std::string>& keys, mapper function,
                        const data::map_options& options);
plan_ptr with_columns(const plan& before, std::vector<std::string> names);
plan_ptr with_filter(const plan& before, const data::expression& condition);
plan_ptr with_column(const plan& before, std::string name, const data::expression& value);
plan_ptr with_sample(const plan& before, double fraction, const data::sampling_options& options);
plan_ptr with_limit(const plan& before, std::int64_t rows);
plan_ptr with_options(const plan& before, data::run_options options);

}  // namespace troupe::detail::datasets

namespace troupe::data {

/// What datasets and pipelines share: an immutable plan, which runs anew each time it is read.
class planned_rows : public readable {
public:
  explicit planned_rows(detail::datasets::plan_ptr plan) : plan_{std::move(plan)} {}
  /// Moving copies, so there is no handle without a plan.
  planned_rows(const planned_rows&) = default;
  planned_rows& operator=(const planned_rows&) = default;
  virtual ~planned_rows() = default;

  /// The rows of all epochs together. Runs the plan unless that is known already.
  std::int64_t count() const;

  batch take(std::int64_t rows) const;
  template <class Row>
  std::vector<Row> take(std::int64_t rows) const {
    return rows_of<Row>(take(rows));
  }

  /// Splits each epoch's rows among `shards` readers. An actor on this node runs the plan for them.
  [[nodiscard]] std::vector<shard> split(int shards, const split_options& options = {}) const;

  // A path with the format's extension is one file, which is replaced whole. Any other is a folder, which
  // gets a new file for each block. Nothing appears unless all rows have been written.
  void write_csv(const std::filesystem::path& path, const csv_output_options& options = {}) const;
  void write_jsonl(const std::filesystem::path& path, const output_options& options = {}) const;
  void write_parquet(const std::filesystem::path& path, const output_options& options = {}) const;
  void write_arrow(const std::filesystem::path& path, const output_options& options = {}) const;
  /// `column` may be omitted if there is only one.
  void write_npy(const std::filesystem::path& path, const std::string& column = {},
                 const output_options& options = {}) const;

  /// The statistics so far of the latest run that this handle or a copy began.
  run_stats stats() const;
  optimization_report report() const;

protected:
  const detail::datasets::plan& plan() const { return *plan_; }

private:
  friend detail::access;

  const detail::datasets::plan& inside() const { return *plan_; }
  std::shared_ptr<detail::datasets::feed> open(std::optional<std::uint64_t> saved_seed) const override;

  detail::datasets::plan_ptr plan_;
};

/// The operators that work alike on a dataset and on a pipeline. A function's extra arguments are captured at
/// once, and a ref may stand in for any.
template <class Self>
class transforms : public planned_rows {
public:
  using planned_rows::planned_rows;

  /// Replaces each row with `F(row, extra...)`. Rows are converted as by `rows_of` and `batch_of`.
  template <auto F, class... Extra>
  [[nodiscard]] Self map(const map_options& options, const Extra&... extra) const {
    return by_rows<F, detail::datasets::map_kind::rows>(options, extra...);
  }
  template <auto F, class... Extra>
  [[nodiscard]] Self map(const Extra&... extra) const {
    return map<F>(map_options{}, extra...);
  }

  /// Keeps the rows, with all their columns, for which `F(row, extra...)` is true.
  template <auto F, class... Extra>
  [[nodiscard]] Self filter(const map_options& options, const Extra&... extra) const {
    return by_rows<F, detail::datasets::map_kind::filter>(options, extra...);
  }
  template <auto F, class... Extra>
  [[nodiscard]] Self filter(const Extra&... extra) const {
    return filter<F>(map_options{}, extra...);
  }
  /// Keeps the rows for which `condition` is true. File readers skip data that cannot match.
  [[nodiscard]] Self filter(const expression& condition) const {
    return Self{with_filter(plan(), condition)};
  }

  [[nodiscard]] Self with_column(const std::string& name, const expression& value) const {
    return Self{detail::datasets::with_column(plan(), name, value)};
  }

  [[nodiscard]] Self random_sample(double fraction, const sampling_options& options = {}) const {
    return Self{with_sample(plan(), fraction, options)};
  }

  /// Replaces each row with all those in the range that `F(row, extra...)` returns.
  template <auto F, class... Extra>
  [[nodiscard]] Self flat_map(const map_options& options, const Extra&... extra) const {
    return by_rows<F, detail::datasets::map_kind::flat>(options, extra...);
  }
  template <auto F, class... Extra>
  [[nodiscard]] Self flat_map(const Extra&... extra) const {
    return flat_map<F>(map_options{}, extra...);
  }

  /// Replaces each batch with `F(batch, extra...)`, which may have other columns and another number of rows.
  /// A result that is no batch becomes one row of the column `value`.
  template <auto F, class... Extra>
  [[nodiscard]] Self map_batches(const map_options& options, const Extra&... extra) const {
    return Self{with_map(plan(), detail::datasets::batch_mapper<F>(extra...), options)};
  }
  template <auto F, class... Extra>
  [[nodiscard]] Self map_batches(const Extra&... extra) const {
    return map_batches<F>(map_options{}, extra...);
  }

  /// The same, with the `operator()` of a pool of actors. Each is constructed from `arguments` once a run.
  template <class Class, class... Arguments>
  [[nodiscard]] Self map_batches(const map_options& options, const Arguments&... arguments) const {
    return Self{with_map(plan(), detail::datasets::pool_mapper<Class>(arguments...), options)};
  }
  template <class Class, class... Arguments>
  [[nodiscard]] Self map_batches(const Arguments&... arguments) const {
    return map_batches<Class>(map_options{}, arguments...);
  }

  // These only turn a lambda with captures into one sentence.
  template <detail::capturing F>
  void map(const auto&...) const;
  template <detail::capturing F>
  void filter(const auto&...) const;
  template <detail::capturing F>
  void flat_map(const auto&...) const;
  template <detail::capturing F>
  void map_batches(const auto&...) const;

  [[nodiscard]] Self select(std::initializer_list<std::string> columns) const {
    return Self{with_columns(plan(), columns)};
  }
  [[nodiscard]] Self select(std::vector<std::string> columns) const {
    return Self{with_columns(plan(), std::move(columns))};
  }

  /// Keeps the first rows. After `repeat`, the limit applies to each epoch.
  [[nodiscard]] Self limit(std::int64_t rows) const { return Self{with_limit(plan(), rows)}; }

  /// Sets the options of the whole plan, and of those that are built on it.
  [[nodiscard]] Self with_options(const run_options& options) const {
    return Self{detail::datasets::with_options(plan(), options)};
  }

private:
  template <auto F, detail::datasets::map_kind Kind, class... Extra>
  Self by_rows(const map_options& options, const Extra&... extra) const {
    return Self{with_map(plan(), detail::datasets::row_mapper<F, Kind>(extra...), options)};
  }
};

}  // namespace troupe::data

namespace troupe {

/// Draws the plan of a dataset or a pipeline, without running it. The default stage is `built`.
std::string to_dot(const data::planned_rows& rows, const drawing_options& options = {});

/// Writes that drawing in the format that the extension names: `.dot`, `.svg`, `.png`, `.json` or `.html`.
void save_drawing(const data::planned_rows& rows, const std::filesystem::path& file,
                  const drawing_options& options = {});

}  // namespace troupe
