#include <fmt/format.h>

#include "troupe/task.hpp"

namespace troupe::detail {
namespace {

/// Keeps sums of fixed-point amounts far from overflow.
constexpr double amount_max = 1e13;

double checked_amount(std::string_view name, double amount) {
  if (amount >= 0 && amount <= amount_max) return amount;
  throw input_error{fmt::format("{} must be from 0 to {:g}, not {}", name, amount_max, amount)};
}

}  // namespace

demand make_demand(double cpus, const resource_amounts& resources, const std::string& node) {
  demand needs{.cpus = checked_amount("cpus", cpus), .node = node};
  for (const auto& [name, amount] : resources) {
    if (name.empty()) throw input_error{"a resource needs a name"};
    needs.resources.emplace(name, checked_amount("the resource " + name, amount));
  }
  return needs;
}

call make_task_call(function_id function, const task_options& options, std::vector<argument> arguments) {
  if (options.max_retries < 0) {
    throw input_error{fmt::format("max_retries must be 0 or more, not {}", options.max_retries.value())};
  }
  return {.function = function,
          .arguments = std::move(arguments),
          .needs = make_demand(options.cpus, options.resources, options.node),
          .max_retries = options.max_retries};
}

}  // namespace troupe::detail
