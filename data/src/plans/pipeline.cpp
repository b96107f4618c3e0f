#include "troupe/data/pipeline.hpp"

#include <fmt/format.h>

#include <ostream>

#include "plans/plan.hpp"

namespace troupe::data {

using namespace detail::datasets;

pipeline pipeline::repeat(std::optional<std::int64_t> epochs) const {
  if (outline_of(plan()).repeats) throw input_error{"this pipeline repeats already: call repeat only once"};
  if (epochs) within("repeat's epochs", *epochs, 1, epochs_max);
  return pipeline{extended(plan(), repetition{epochs})};
}

pipeline pipeline::random_shuffle_each_window(const shuffle_options& options) const {
  return pipeline{extended(plan(), window_shuffle{options.seed})};
}

pipeline pipeline::map(mapper function) const {
  return pipeline{extended(plan(), std::move(function))};
}

std::ostream& operator<<(std::ostream& out, const pipeline& pipe) {
  const outline known = outline_of(pipe.plan());
  return out << fmt::format("DatasetPipeline(num_windows={}, num_stages={})",
                            known.epochs ? std::to_string(known.windows * *known.epochs) : "inf",
                            known.pipeline_stages);
}

}  // namespace troupe::data
