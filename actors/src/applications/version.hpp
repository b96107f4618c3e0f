#pragma once

#include "actors/messages/applications.hpp"
#include "core/objects/object_table.hpp"

namespace troupe::detail {

struct version {
  const deployment_placed& news_of(const route_part& deployment) const {
    return news.at(deployment.held->id);
  }
  bool has(const object_id& deployment) const { return news.contains(deployment); }
  int number() const { return offer.spec.number; }
  bool is_detached() const { return offer.spec.forked_job != nullptr; }

  /// Stops counting earlier replica failures against the version.
  void begin_trial(deadline now);
  std::optional<failure> fault() const;
  bool has_all_replicas() const;
  bool has_a_replica_of_each() const;
  /// Whether missing replicas have waited a while for workers, which most likely means that there is no room.
  bool has_stalled(deadline now) const;
  bool is_healthy() const;
  std::string what_is_missing() const;

  version_offered offer{};
  std::map<object_id, deployment_placed> news{};  ///< Has every deployment from the start.
  std::map<object_id, int> failures_before{};
  deadline trial_began{};
  deadline news_at{};
  bool is_over = false;  ///< The version's job has ended, or its program has dropped it.
  bool is_lost = false;  ///< The job ended because its node died.
};

}  // namespace troupe::detail
