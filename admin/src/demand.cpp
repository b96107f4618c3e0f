#include "admin/demand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "admin/survey.hpp"
#include "protocol/messages/launch.hpp"

namespace troupe::detail::observing {

cluster_demand demand_in(head_client& head) {
  cluster_demand found;
  for (const port service : {port::scheduler, port::placer}) {
    for (const auto& [node, some] : survey<std::vector<demand>>(head, service, unmet_wanted{}))
      found.unmet.insert(found.unmet.end(), some.begin(), some.end());
  }
  const std::map<endpoint, std::string> jobs = job_names(head);
  for (const auto& [node, leases] : survey<std::vector<lease_info>>(head, port::scheduler, leases_wanted{})) {
    const auto is_here = [id = node](const auto& job) { return job.first.node == id; };
    if (leases.empty() && std::ranges::none_of(jobs, is_here)) found.idle.push_back(node);
  }
  return found;
}

void print_demand(head_client& head, bool json) {
  const cluster_demand found = demand_in(head);
  std::map<std::string, nlohmann::json> by_size;
  for (const demand& each : found.unmet) {
    const nlohmann::json first{{"cpus", each.cpus}, {"resources", each.resources}, {"count", 0}};
    nlohmann::json& count = by_size.try_emplace(resource_set{each}.describe(), first).first->second["count"];
    count = count.get<int>() + 1;
  }
  std::vector<std::string> idle;
  idle.reserve(found.idle.size());
  for (const node_id each : found.idle) idle.push_back(to_string(each));
  nlohmann::json::array_t unmet;
  for (const auto& [size, row] : by_size) {
    unmet.push_back(row);
    if (!json) fmt::print("Waiting: {} × {}\n", row.at("count").get<int>(), size);
  }
  if (json) return fmt::print("{}\n", nlohmann::json{{"unmet", unmet}, {"idle_nodes", idle}}.dump(2));
  if (unmet.empty()) fmt::print("Nothing waits for room.\n");
  fmt::print("Idle nodes: {}\n", idle.empty() ? "none" : fmt::to_string(fmt::join(idle, ", ")));
}

}  // namespace troupe::detail::observing
