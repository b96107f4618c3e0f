#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>

#include "troupe/data/dataset.hpp"

namespace troupe::data {

/// A dataset that is run a window of blocks at a time, for one epoch or many.
class pipeline : public transforms<pipeline> {
public:
  using transforms::transforms;

  /// Goes through the windows `epochs` times, or for ever. The stages so far run once and their blocks are
  /// kept; later stages run in every epoch.
  [[nodiscard]] pipeline repeat(std::optional<std::int64_t> epochs = {}) const;

  /// Shuffles the rows within each window, differently in each window and epoch.
  [[nodiscard]] pipeline random_shuffle_each_window(const shuffle_options& options = {}) const;
  [[nodiscard]] pipeline repartition_each_window(std::int64_t blocks) const;
  [[nodiscard]] pipeline sort_each_window(one_or_more<sort_key> keys) const;

  /// The windows of one epoch after another, each materialised.
  generator<dataset> iter_windows() const;
};

/// Prints `DatasetPipeline(num_windows=6, num_stages=3)`, counting the windows of all epochs. The windowed
/// dataset is the first stage, and each operator after it but `repeat` is another.
std::ostream& operator<<(std::ostream& out, const pipeline& pipe);

}  // namespace troupe::data
