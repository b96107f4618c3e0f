#include "scheduling/resource_pool.hpp"

#include <algorithm>

namespace troupe::detail {

resource_pool resource_pool::of_node(const resource_set& amounts) {
  allocation whole{amounts};
  for (std::int64_t left = amounts.units_of(gpu_resource); left > 0; left -= units_per_one) {
    whole.gpu_units.emplace(whole.gpu_units.size(), std::min(left, units_per_one));
  }
  return resource_pool{whole};
}

bool resource_pool::has_room_for(const resource_set& needs) const {
  return free_.amounts.covers(needs) && pick_gpus(needs);
}

allocation resource_pool::take(const resource_set& needs) {
  allocation taken{needs, *pick_gpus(needs)};
  take_back(taken);
  return taken;
}

void resource_pool::give_back(const allocation& taken) {
  free_.amounts += taken.amounts;
  for (const auto& [device, units] : taken.gpu_units) free_.gpu_units[device] += units;
}

void resource_pool::take_back(const allocation& lent) {
  free_.amounts -= lent.amounts;
  for (const auto& [device, units] : lent.gpu_units) free_.gpu_units[device] -= units;
}

std::optional<std::map<std::size_t, std::int64_t>> resource_pool::pick_gpus(const resource_set& needs) const {
  std::map<std::size_t, std::int64_t> picked;
  for (std::int64_t left = needs.units_of(gpu_resource); left > 0; left -= units_per_one) {
    const std::int64_t wanted = std::min(left, units_per_one);
    // Pick the fullest device that fits, so that unused devices stay whole.
    std::optional<std::pair<std::int64_t, std::size_t>> best;
    for (const auto& [device, units] : free_.gpu_units) {
      if (units >= wanted && !picked.contains(device) && (!best || units < best->first))
        best = {units, device};
    }
    if (!best) return std::nullopt;
    picked.emplace(best->second, wanted);
  }
  return picked;
}

}  // namespace troupe::detail
