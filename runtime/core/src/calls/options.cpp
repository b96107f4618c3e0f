#include <fmt/core.h>

#include <climits>
#include <cmath>

#include "protocol/messages/cache.hpp"
#include "troupe/task.hpp"

namespace troupe::detail {
namespace {

/// Keeps sums of fixed-point amounts far from overflow.
constexpr double amount_max = 1e13;

double checked_amount(std::string_view name, double amount) {
  if (amount >= 0 && amount <= amount_max) return amount;
  throw input_error{fmt::format("{} must be from 0 to {:g}, not {}", name, amount_max, amount)};
}

/// Rounds down to five bits: only equal demands share leases, and sizes taken from files all differ.
double coarsened(double bytes) {
  const double step = std::ldexp(1, std::ilogb(bytes) - 4);
  return std::floor(bytes / step) * step;
}

}  // namespace

void refuse_number(long double given, int bits) {
  throw input_error{fmt::format("{:.0f} is out of range for an option of {} bits", given, bits)};
}

demand make_demand(const bundle_size& size) {
  demand needs{.cpus = checked_amount("cpus", size.cpus)};
  for (const auto& [name, amount] : size.resources) {
    if (name.empty()) throw input_error{"a resource needs a name"};
    needs.resources.emplace(name, checked_amount("the resource " + name, amount));
  }
  if (size.gpus != 0) needs.resources[gpu_resource] = checked_amount("gpus", size.gpus);
  if (size.memory_bytes != 0) {
    needs.resources[memory_resource] =
        coarsened(checked_amount("memory_bytes", static_cast<double>(size.memory_bytes)));
  }
  for (const auto& [name, amount] : needs.resources) {
    if (name == gpu_resource && amount > 1 && amount != std::floor(amount)) {
      throw input_error{fmt::format("gpus must be a fraction of one GPU or a whole number, not {}", amount)};
    }
  }
  return needs;
}

void place(demand& needs, const std::string& node, const std::string& prefer_node, const bundle_ref& bundle) {
  const int choices = (node.empty() ? 0 : 1) + (prefer_node.empty() ? 0 : 1) + (bundle.group ? 1 : 0);
  if (choices == 0) return;
  if (choices > 1) throw input_error{"give only one of the options node, prefer_node and bundle"};
  needs.node = bundle.group ? bundle.node : node;
  needs.near = prefer_node;
  needs.bundle = bundle.name;
}

retry_policy make_retry_policy(int max_retries, bool retry_exceptions, const time_limit& deadline) {
  if (max_retries < -1)
    throw input_error{fmt::format("max_retries must be 0 or more, or -1 for no limit, not {}", max_retries)};
  if (max_retries == -1) max_retries = INT_MAX;
  if (deadline && std::isnan(deadline->count())) throw input_error{"a deadline must be a number"};
  // A deadline that has already passed becomes the shortest possible one.
  const timeout limit =
      deadline ? to_timeout(std::max(*deadline, std::chrono::duration<double>{})) : timeout{};
  return {max_retries, retry_exceptions, limit ? std::max<std::int64_t>(limit->count(), 1) : 0};
}

borrowed_options::resources::operator resource_amounts() const {
  if (given_) return *given_;
  resource_amounts made;
  for (const auto& [name, size] : listed_) made.emplace(name, size);
  return made;
}

task_options owned_copy(const braced_task_options& given) {
  return std::apply([](const auto&... fields) { return task_options{fields...}; }, tie_fields(given));
}

call make_task_call(function_id function, const task_options& options, std::vector<argument> arguments) {
  call made{.function = function,
            .arguments = std::move(arguments),
            .needs = demand_of(options),
            .group = options.bundle.group,
            .tries = make_retry_policy(options.max_retries, options.retry_exceptions, options.deadline)};
  if (options.spread && !(made.needs.node.empty() && made.needs.near.empty())) {
    throw input_error{"a task cannot both spread and have a node, prefer_node or bundle"};
  }
  made.needs.spread = options.spread;
  if (options.cache.empty()) return made;
  const function_info& cached = function_of(function);
  if (cached.name == "lambda" && !is_named(function))
    throw input_error{"a cached task is known by its function's name, so it cannot be a lambda"};
  made.cache = pack(cache_terms{{cached.name, std::string{cached.type}, options.cache}}).bytes;
  return made;
}

}  // namespace troupe::detail
