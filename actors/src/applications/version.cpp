#include "applications/version.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr int failures_max = 3;
constexpr auto stall_time = 2s;

}  // namespace

void version::begin_trial(deadline now) {
  trial_began = news_at = now;
  for (const auto& [id, each] : news) failures_before[id] = each.failures;
}

std::optional<failure> version::fault() const {
  if (is_over) return failure{failure_kind::cancelled, "its job has ended"};
  for (const auto& [id, each] : news) {
    if (each.death) return each.death;
    if (const int failures = each.failures - failures_before.at(id);
        failures >= std::max(failures_max, each.wanted + 1)) {
      return failure{failure_kind::actor_died,
                     fmt::format("replicas of {} failed {} times, the last because {}", each.label, failures,
                                 each.last_failure)};
    }
  }
  return std::nullopt;
}

bool version::has_all_replicas() const {
  return has_a_replica_of_each() && std::ranges::all_of(news, [](const auto& each) {
           return std::ssize(each.second.replicas) >= each.second.wanted;
         });
}

bool version::has_a_replica_of_each() const {
  // A deployment that has scaled to zero counts, since it had replicas before.
  return std::ranges::all_of(
      news, [](const auto& each) { return !each.second.replicas.empty() || each.second.is_asleep; });
}

bool version::has_stalled(deadline now) const {
  return now - news_at >= stall_time &&
         std::ranges::any_of(news, [](const auto& each) { return each.second.awaiting_room > 0; }) &&
         std::ranges::none_of(news, [](const auto& each) { return each.second.constructing > 0; });
}

bool version::is_healthy() const {
  return std::ranges::none_of(news, [](const auto& each) { return each.second.death || each.second.outage; });
}

std::string version::what_is_missing() const {
  for (const route_part& deployment : offer.deployments) {
    const deployment_placed& now = news_of(deployment);
    if (now.constructing > 0) return deployment.name + " was still in its constructor";
    if (now.awaiting_room > 0) return "no node had room for a replica of " + deployment.name;
    if (now.replicas.empty() && !now.is_asleep)
      return deployment.name + " was still waiting to be constructed";
  }
  return "its ingress was not listening";
}

}  // namespace troupe::detail
