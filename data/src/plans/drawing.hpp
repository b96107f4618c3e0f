#pragma once

#include "plans/plan.hpp"
#include "troupe/detail/dag/render.hpp"

namespace troupe::detail::datasets {

std::string draw_as(const plan& built, dag::format as, drawing_options options);

}  // namespace troupe::detail::datasets
