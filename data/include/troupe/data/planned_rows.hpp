#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "troupe/data/iteration.hpp"

namespace troupe::detail::dag {
struct graph;
}

namespace troupe::data {

/// What datasets and pipelines share: an immutable plan, which runs anew each time it is read.
class planned_rows {
public:
  explicit planned_rows(std::shared_ptr<const detail::dag::graph> plan) : plan_{std::move(plan)} {}
  /// Moving copies, so there is no handle without a plan.
  planned_rows(const planned_rows&) = default;
  planned_rows& operator=(const planned_rows&) = default;

  /// The rows of all epochs together. Runs the plan unless that is known already.
  std::int64_t count() const;

  /// The batches of one epoch after another. Endless repeats end at an epoch that has no rows.
  [[nodiscard]] stream<batch> iter_batches(const batch_options& options = {}) const;

  /// Without `repeat` there is one epoch.
  [[nodiscard]] stream<epoch> iter_epochs() const;

  const detail::dag::graph& plan() const { return *plan_; }

private:
  std::shared_ptr<const detail::dag::graph> plan_;
};

}  // namespace troupe::data

namespace troupe {

/// Draws the plan of a dataset or a pipeline, without running it.
std::string to_dot(const data::planned_rows& rows);

/// Writes that drawing in the format that the extension names: `.dot`, `.svg`, `.png` or `.json`.
void save_drawing(const data::planned_rows& rows, const std::filesystem::path& file);

}  // namespace troupe
