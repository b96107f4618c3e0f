#pragma once

#include "actors/messages/applications.hpp"
#include "core/objects/object_table.hpp"

namespace troupe::detail {

/// One version of an application, and the latest news of its deployments.
struct version {
  const deployment_placed& news_of(const route_part& deployment) const {
    return news.at(deployment.held->id);
  }
  bool has(const object_id& deployment) const { return news.contains(deployment); }
  int number() const { return offer.spec.number; }
  bool is_detached() const { return offer.spec.forked_job != nullptr; }

  /// Failures before now count against it no longer.
  void begin_trial(deadline now);
  /// Why it has failed its trial, if it has.
  std::optional<failure> fault() const;
  bool has_all_replicas() const;
  bool has_a_replica_of_each() const;
  /// Its missing replicas have asked for workers for a while, which most likely means that there is no room.
  bool has_stalled(deadline now) const;
  bool is_healthy() const;
  /// For a timeout.
  std::string what_is_missing() const;

  version_offered offer{};
  std::map<object_id, deployment_placed> news{};  ///< Has every deployment from the start.
  std::map<object_id, int> failures_before{};
  deadline trial_began{};
  deadline news_at{};
  bool is_over = false;  ///< Its job has ended, or its program has let go of it.
  bool is_lost = false;  ///< With its job's node.
};

}  // namespace troupe::detail
