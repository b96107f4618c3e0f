#include "execution/pool_room.hpp"

#include <fmt/format.h>

#include "troupe/cluster.hpp"

namespace troupe::detail::datasets {
namespace {

using amounts = std::map<std::string, double>;

amounts amounts_of(const demand& needs) {
  amounts all = needs.resources;
  all["CPU"] = needs.cpus;
  return all;
}

amounts cluster_amounts() {
  amounts all;
  for (const node_info& node : nodes()) {
    for (const auto& [name, amount] : node.resources) all[name] += amount;
    all["CPU"] += node.cpus;
    all[gpu_resource] += node.gpus;
    all[memory_resource] += static_cast<double>(node.memory_bytes);
  }
  return all;
}

/// A pool's actor reads the rows of these operators itself.
bool needs_no_task(const dag::vertex& step) {
  return operation_in<range_source>(step) || operation_in<held_source>(step) ||
         operation_in<stored_source>(step) || operation_in<windowing>(step) ||
         operation_in<repetition>(step) || operation_in<uniting>(step);
}

}  // namespace

bool pool_room::reserve(const demand& each, int actors) {
  amounts left = spare_;
  for (const auto& [name, amount] : amounts_of(each)) {
    left[name] -= amount * actors;
    if (amount > 0 && actors > 0 && left[name] < -1e-6) return false;
  }
  spare_ = std::move(left);
  return true;
}

pool_room::pool_room(const dag::graph& plan) {
  amounts of_pools;
  amounts of_a_task;
  for (const dag::vertex& step : plan.vertices) {
    const auto* map = operation_in<mapping>(step);
    for (const auto& [name, amount] :
         needs_no_task(step) ? amounts{} : amounts_of(map ? map->needs : demand{})) {
      if (map && map->actors > 0) {
        of_pools[name] += amount * map->actors;
      } else {
        of_a_task[name] = std::max(of_a_task[name], amount);
      }
    }
  }
  std::erase_if(of_pools, [](const auto& each) { return each.second == 0; });
  if (of_pools.empty()) return;
  amounts available = cluster_amounts();
  for (const auto& [name, amount] : of_pools) {
    spare_[name] = available[name] - amount - of_a_task[name];
    if (spare_[name] >= -1e-6) continue;
    throw unschedulable_error{
        fmt::format("this plan's pools reserve {} {} and a task of it {}, but the cluster has {}; lower "
                    "`actors` or what each reserves",
                    amount, name, of_a_task[name], available[name])};
  }
}

}  // namespace troupe::detail::datasets
