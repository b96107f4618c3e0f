#pragma once

// What the binding of another language needs from a plan.

#include "troupe/data/planned_rows.hpp"
#include "troupe/detail/dag/render.hpp"

namespace troupe::detail::datasets {

/// These return what is known without running the plan.
std::optional<data::batch> known_columns(const plan& built);
std::optional<std::int64_t> known_blocks(const plan& built);

/// Nothing for a plan that begins with `from_iterable`, whose functions cannot travel.
std::optional<value> encode_plan(const plan& built);
std::shared_ptr<const plan> decode_plan(const value& encoded);

/// The rows from `first` to before `last`.
plan_ptr with_slice(const plan& before, std::int64_t first, std::int64_t last);
/// Appends an internal map. Runs of the result are recorded as runs of `before`.
plan_ptr with_own_map(const plan& before, std::string name, mapper function);

std::string draw_as(const plan& built, dag::format as, drawing_options options);

}  // namespace troupe::detail::datasets
