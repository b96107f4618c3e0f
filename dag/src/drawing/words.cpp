#include "drawing/words.hpp"

#include <fmt/format.h>

namespace troupe::detail::dag {
namespace {

std::string duration_text(std::int64_t nanoseconds) {
  auto amount = static_cast<double>(nanoseconds);
  for (const std::string_view unit : {"ns", "µs", "ms"}) {
    if (amount < 999.5) return fmt::format("{:.3g} {}", amount, unit);
    amount /= 1000;
  }
  return fmt::format("{:.{}f} s", amount, amount < 100 ? 2 : 0);
}

}  // namespace

std::string_view kind_name(vertex_kind kind) {
  switch (kind) {
    case vertex_kind::input: return "input";
    case vertex_kind::item: return "item";
    case vertex_kind::task: return "task";
    case vertex_kind::actor: return "actor";
    case vertex_kind::deployment: return "deployment";
    case vertex_kind::method: return "method";
    case vertex_kind::deployed_function: return "deployed function";
    case vertex_kind::dataset_operator: return "operator";
  }
  return "unknown";
}

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string where_and_how_long(const run_figures& ran) {
  constexpr std::size_t nodes_listed_max = 3;
  std::vector<std::string> parts;
  if (ran.calls > 1) parts.push_back(fmt::format("{} calls,", ran.calls));
  if (ran.calls > 0) parts.push_back(duration_text(ran.duration_ns));
  if (ran.nodes.size() > nodes_listed_max) {
    parts.push_back(fmt::format("on {} nodes", ran.nodes.size()));
  } else if (!ran.nodes.empty()) {
    parts.push_back(fmt::format("on {}", fmt::join(ran.nodes, ", ")));
  }
  return fmt::to_string(fmt::join(parts, " "));
}

std::string trouble(const run_figures& ran) {
  std::vector<std::string> parts;
  if (ran.failures > 0)
    parts.push_back(ran.calls == 1 ? "✗ failed" : fmt::format("✗ {} failed", ran.failures));
  if (ran.retries > 0) parts.push_back(counted(ran.retries, "retry", "retries"));
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace troupe::detail::dag
