#include "actors/deployments/options.hpp"

#include <algorithm>

#include "base/ranges.hpp"
#include "troupe/deployment.hpp"

namespace troupe::detail {
namespace {

/// Each replica is a process, and each ongoing call a thread.
constexpr int replicas_max = 10'000;
constexpr int ongoing_max = 1000;
constexpr int batch_max = 100'000;
constexpr double seconds_max = 1e6;

}  // namespace

deployment_options checked(deployment_options options) {
  within("replicas", options.replicas, 1, replicas_max);
  within("max_ongoing", options.max_ongoing, 1, ongoing_max);
  within("max_queued", options.max_queued, 0, INT_MAX);
  within("max_batch", options.max_batch, 1, batch_max);
  within("max_replicas", options.max_replicas, 0, replicas_max);
  if (!autoscales(options) && options.min_replicas != 1)
    throw input_error{"min_replicas needs max_replicas, which turns autoscaling on"};
  if (autoscales(options)) {
    within("min_replicas", options.min_replicas, 0, options.max_replicas);
    options.replicas = std::clamp<int>(options.replicas, options.min_replicas, options.max_replicas);
  }
  real_within("target_load", options.target_load, 0, INT_MAX);
  real_within("batch_wait, in seconds,", options.batch_wait.count(), 0, seconds_max);
  real_within("upscale_delay, in seconds,", options.upscale_delay.count(), 0, seconds_max);
  real_within("downscale_delay, in seconds,", options.downscale_delay.count(), 0, seconds_max);
  real_within("health_period, in seconds,", options.health_period.count(), 0.01, seconds_max);
  real_within("health_timeout, in seconds,", options.health_timeout.count(), 0.01, seconds_max);
  real_within("drain_timeout, in seconds,", options.drain_timeout.count(), 0.01, seconds_max);
  return options;
}

deployment_options changed(deployment_options options, const scaling& changes) {
  if (changes.max_replicas == 0 || (changes.replicas && !changes.min_replicas && !changes.max_replicas)) {
    options.min_replicas = 1;
    options.max_replicas = 0;
  }
  options.replicas = changes.replicas.value_or(std::max<int>(options.replicas, 1));
  options.max_ongoing = changes.max_ongoing.value_or(options.max_ongoing);
  options.max_queued = changes.max_queued.value_or(options.max_queued);
  options.min_replicas = changes.min_replicas.value_or(options.min_replicas);
  options.max_replicas = changes.max_replicas.value_or(options.max_replicas);
  return checked(std::move(options));
}

replica_limits limits_in(const deployment_options& options) {
  return {static_cast<std::uint32_t>(options.max_ongoing), static_cast<std::uint32_t>(options.max_queued),
          static_cast<std::uint32_t>(options.max_batch),
          std::chrono::ceil<std::chrono::milliseconds>(options.batch_wait)};
}

actor_spec make_deployment_spec(std::string_view label, const deployment_options& options,
                                std::optional<function_id> check_health,
                                std::optional<function_id> reconfigure) {
  deployment_spec terms{checked(options), check_health, reconfigure};
  demand needs = make_demand({options.cpus, options.gpus, options.memory_bytes, options.resources});
  return {.label = std::string{label}, .needs = std::move(needs), .deployment = std::move(terms)};
}

}  // namespace troupe::detail
