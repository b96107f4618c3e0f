#pragma once

#include "plans/plan.hpp"

/// For a plan as it was built, and without `from_iterable`.
template <>
struct troupe::codec<troupe::detail::datasets::plan> {
  static detail::value encode(const detail::datasets::plan& built);
  static detail::datasets::plan decode(const detail::value& encoded);
};
