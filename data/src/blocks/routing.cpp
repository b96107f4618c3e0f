#include "blocks/routing.hpp"

#include "batches/joining.hpp"
#include "batches/ordering.hpp"

namespace troupe::detail::datasets {
namespace {

// Flattened, since a call for each draw costs `data_shuffle` a tenth.
[[gnu::flatten]] std::vector<std::uint8_t> part_of_each(const data::batch& rows, const routing& routes) {
  std::vector<std::uint8_t> parts(indexable(rows.rows()));
  if (parts.empty()) return parts;
  if (!routes.keys.empty())
    return routes.boundaries.rows() == 0 ? parts : ranges_of(rows, routes.boundaries, routes.keys);
  random_stream draws{routes.seed};
  const auto outputs = static_cast<std::uint64_t>(routes.outputs);
  const auto per_part = static_cast<std::uint64_t>(routes.per_part);
  // A table, since a division for each row costs as much as hashing it.
  std::vector<std::uint8_t> part_of(outputs);
  for (std::uint64_t output = 0; output < outputs; ++output) part_of[output] = output / per_part;
  if (!routes.hashed.empty()) {
    std::ranges::transform(hash_parts(rows, routes.hashed, routes.all_outputs), parts.begin(),
                           [&](std::int64_t output) {
                             return part_of[output < 0 ? draws.below(outputs) : output - routes.first_output];
                           });
  } else if (per_part == 1) {
    for (std::uint8_t& part : parts) part = draws.below(outputs);
  } else {
    for (std::uint8_t& part : parts) part = part_of[draws.below(outputs)];
  }
  return parts;
}

}  // namespace

std::vector<data::batch> routed(const data::batch& rows, const routing& routes) {
  return partitioned(rows, part_of_each(rows, routes), routes.parts());
}

}  // namespace troupe::detail::datasets
