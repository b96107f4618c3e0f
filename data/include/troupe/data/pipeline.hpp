#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>

#include "troupe/data/planned_rows.hpp"
#include "troupe/detail/datasets/mapper.hpp"

namespace troupe::data {

struct shuffle_options {
  /// With a seed, every run gives the same orders. Without one, each run draws its own.
  std::optional<number<std::uint64_t>> seed{};
};

/// A dataset that is run a window of blocks at a time, for one epoch or many.
class pipeline : public planned_rows {
public:
  using planned_rows::planned_rows;

  /// Goes through the windows `epochs` times, or for ever. The stages so far run once and their blocks are
  /// kept; later stages run in every epoch.
  [[nodiscard]] pipeline repeat(std::optional<std::int64_t> epochs = {}) const;

  /// Shuffles the rows within each window, differently in each window and epoch.
  [[nodiscard]] pipeline random_shuffle_each_window(const shuffle_options& options = {}) const;

  /// As `dataset::map_batches`.
  template <auto F, class... Extra>
  [[nodiscard]] pipeline map_batches(const Extra&... extra) const {
    return map(detail::datasets::make_mapper<F>(extra...));
  }

private:
  pipeline map(detail::datasets::mapper function) const;
};

/// Prints `DatasetPipeline(num_windows=6, num_stages=3)`, counting the windows of all epochs. The windowed
/// dataset is the first stage, and each shuffle or map after it is another.
std::ostream& operator<<(std::ostream& out, const pipeline& pipe);

}  // namespace troupe::data
