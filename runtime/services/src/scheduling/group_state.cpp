#include "scheduling/group_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "scheduling/group_plan.hpp"

namespace troupe::detail {

std::vector<std::size_t> group_state::large_enough_for(const demand& needs) const {
  const resource_set least{needs};
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < bundles.size(); ++index) {
    if (resource_set{wanted.bundles[index]}.covers(least)) found.push_back(index);
  }
  return found;
}

std::vector<std::size_t> group_state::unplaced() const {
  // A lost bundle's calls are waiting, so it does not wait for room for the leaving ones too.
  const bool has_all = std::ranges::all_of(bundles, &bundle::is_reserved);
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < bundles.size(); ++index) {
    if (has_all ? bundles[index].is_leaving : !bundles[index].is_reserved) indices.push_back(index);
  }
  return indices;
}

std::optional<group_state::plan> group_state::plan_within(const std::vector<node_room>& rooms,
                                                          resource_set node_room::*measure) const {
  const std::vector<std::size_t> indices = unplaced();
  std::vector<resource_set> sizes;
  sizes.reserve(indices.size());
  for (const std::size_t index : indices) sizes.emplace_back(wanted.bundles[index]);
  std::map<node_id, int> held;
  std::set<node_id> draining;
  for (const bundle& each : bundles) {
    if (each.is_reserved) ++held[each.node];
    if (each.is_leaving) draining.insert(each.node);
  }
  std::vector<node_id> candidates;
  std::vector<resource_set> amounts;
  std::vector<int> loads;
  for (const node_room& each : rooms) {
    // The rooms may be from before the drain.
    if (draining.contains(each.node)) continue;
    candidates.push_back(each.node);
    amounts.push_back(each.*measure);
    loads.push_back(held[each.node]);
  }
  const auto chosen = plan_group(sizes, wanted.options.strategy, std::move(amounts), std::move(loads));
  if (!chosen) return std::nullopt;
  plan nodes;
  for (std::size_t i = 0; i < indices.size(); ++i) nodes[indices[i]] = candidates[(*chosen)[i]];
  return nodes;
}

std::optional<std::string> group_state::why_impossible(const std::vector<node_room>& rooms,
                                                       const std::optional<resource_set>& growth) const {
  if (id) return std::nullopt;
  resource_set sum;
  for (const demand& each : wanted.bundles) sum += resource_set{each};
  if (wanted.job.max_cpus > 0 && sum.cpus() > wanted.job.max_cpus)
    return fmt::format("it needs {}, and its job's --max-cpus is {:g}", sum.describe(), wanted.job.max_cpus);
  if (wanted.options.wait_for_nodes || plan_within(rooms, &node_room::total)) return std::nullopt;
  const auto fits_new_node = [&](const demand& each) {
    return growth->covers(wanted.options.strategy == placement::strict_pack ? sum : resource_set{each});
  };
  if (growth && std::ranges::all_of(wanted.bundles, fits_new_node)) return std::nullopt;
  resource_set cluster;
  for (const node_room& each : rooms) cluster += each.total;
  if (!cluster.covers(sum))
    return fmt::format("it needs {}, and the cluster has {}", sum.describe(), cluster.describe(sum));
  switch (wanted.options.strategy) {
    case placement::strict_pack: return fmt::format("no single node has {}", sum.describe());
    case placement::strict_spread:
      return fmt::format("it needs {} nodes that each fit a bundle, and the cluster has {} in all",
                         wanted.bundles.size(), rooms.size());
    default: return fmt::format("the cluster has {}, but not in pieces that fit the bundles", sum.describe());
  }
}

}  // namespace troupe::detail
