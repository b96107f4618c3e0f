#include <fmt/format.h>

#include "troupe/actor.hpp"
#include "troupe/deployment.hpp"

namespace troupe::detail {
namespace {

/// Each replica is a process.
constexpr int replicas_max = 10'000;

}  // namespace

actor_spec make_actor_spec(std::string label, const actor_options& options) {
  if (options.max_restarts < -1) {
    throw input_error{fmt::format("max_restarts must be -1 or more, not {}", options.max_restarts.value())};
  }
  return {.label = std::move(label),
          .needs = make_demand(options.cpus, options.resources, options.node),
          .max_restarts = options.max_restarts,
          .name = options.name};
}

actor_spec make_deployment_spec(std::string label, const deployment_options& options) {
  if (options.replicas < 1 || options.replicas > replicas_max) {
    throw input_error{
        fmt::format("replicas must be from 1 to {}, not {}", replicas_max, options.replicas.value())};
  }
  return {.label = std::move(label),
          .needs = make_demand(options.cpus, options.resources, {}),
          .replicas = options.replicas,
          .max_restarts = -1};
}

}  // namespace troupe::detail
