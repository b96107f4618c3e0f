#include <fmt/core.h>

#include "troupe/actor.hpp"
#include "troupe/deployment.hpp"

namespace troupe::detail {
namespace {

/// Each replica is a process, and each concurrent call a thread.
constexpr int replicas_max = 10'000;
constexpr int concurrency_max = 1000;

void require_within(const char* option, int given, int least, int most) {
  if (given < least || given > most)
    throw input_error{fmt::format("{} must be from {} to {}, not {}", option, least, most, given)};
}

}  // namespace

actor_spec make_actor_spec(std::string label, const actor_options& options) {
  if (options.max_restarts < -1) {
    throw input_error{fmt::format("max_restarts must be -1 or more, not {}", options.max_restarts.value())};
  }
  require_within("max_concurrency", options.max_concurrency, 1, concurrency_max);
  actor_spec spec{.label = std::move(label),
                  .needs = demand_of(options),
                  .group = options.bundle.group,
                  .max_restarts = options.max_restarts,
                  .max_concurrency = options.max_concurrency,
                  .name = options.name,
                  .name_space = options.name_space,
                  .detached = options.detached,
                  .shared = options.shared};
  if (spec.name.empty() && (spec.detached || !spec.name_space.empty())) {
    throw input_error{"an actor that is detached, or has a name_space, needs a name"};
  }
  if (spec.shared && (spec.needs.cpus > 0 || !spec.needs.resources.empty() || spec.detached)) {
    throw input_error{"an actor that shares its worker can reserve nothing, and cannot be detached"};
  }
  if (spec.detached && spec.group)
    throw input_error{"a detached actor cannot use a bundle, which ends with its job"};
  if (spec.detached && spec.name_space.empty()) spec.name_space = default_name_space;
  return spec;
}

actor_spec make_deployment_spec(std::string label, const deployment_options& options) {
  require_within("replicas", options.replicas, 1, replicas_max);
  return {.label = std::move(label),
          .needs = make_demand({options.cpus, options.gpus, options.memory_bytes, options.resources}),
          .replicas = options.replicas,
          .max_restarts = -1};
}

call make_method_call(function_id function, const object& actor, const method_options& options,
                      std::vector<argument> arguments) {
  return {.function = function,
          .arguments = std::move(arguments),
          .actor = actor,
          .tries = make_persistence(options.max_retries, false, options.deadline)};
}

}  // namespace troupe::detail
