#pragma once

#include <memory>

#include "troupe/data/iteration.hpp"
#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::datasets {

/// Each begins a new run of the plan.
data::stream<data::epoch> epochs_of(std::shared_ptr<const dag::graph> plan);
data::stream<data::batch> batches_of(std::shared_ptr<const dag::graph> plan,
                                     const data::batch_options& options);

}  // namespace troupe::detail::datasets
