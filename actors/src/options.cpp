#include <fmt/core.h>

#include "base/ranges.hpp"

#include "troupe/actor.hpp"

namespace troupe::detail {
namespace {

/// Each concurrent call is a thread.
constexpr int concurrency_max = 1000;

}  // namespace

actor_spec make_actor_spec(std::string label, const actor_options& options, const durable_spec* saving) {
  if (options.max_restarts < -1) {
    throw input_error{fmt::format("max_restarts must be -1 or more, not {}", options.max_restarts.value())};
  }
  within("max_concurrency", options.max_concurrency, 1, 100 * concurrency_max);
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
  if (!options.durable) return spec;

  if (!saving) {
    throw input_error{
        fmt::format("to make a {0} durable, write its options in the call, or declare them as "
                    "troupe::actor_options_for<{0}>",
                    spec.label)};
  }
  if (spec.shared || spec.max_concurrency > 1)
    throw input_error{
        "a durable actor is saved between its calls, so it runs one at a time, in a worker of its own"};
  spec.durable = *saving;
  if (spec.max_restarts == 0) spec.max_restarts = -1;
  return spec;
}

call make_method_call(function_id function, const object& actor, const method_options& options,
                      std::vector<argument> arguments) {
  if (is_batched(function) && arguments.size() > 1)
    throw input_error{"the argument of a batched function cannot be a container of refs or nodes"};
  return {.function = function,
          .arguments = std::move(arguments),
          .actor = actor,
          .tries = make_retry_policy(options.max_retries, false, options.deadline)};
}

}  // namespace troupe::detail
