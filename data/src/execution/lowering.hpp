#pragma once

#include "execution/run.hpp"

namespace troupe::detail::datasets {

/// The blocks of one epoch. Operators start only those that they must count or sample.
block_stream lower(run& running, std::shared_ptr<running_plan> plan, std::int64_t epoch);

}  // namespace troupe::detail::datasets
