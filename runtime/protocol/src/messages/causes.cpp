#include <fmt/core.h>

#include "protocol/messages/causes.hpp"

namespace troupe::detail {

std::string explanation::text(int depth) const {
  std::string whole;
  for (const line& each : lines) whole += fmt::format("{:{}}{}\n", "", 2 * (depth + each.depth), each.text);
  return whole;
}

std::string duration_text(std::chrono::nanoseconds time) {
  const double seconds = std::max(std::chrono::duration<double>{time}.count(), 0.0);
  if (time >= 2h) return fmt::format("{:.1f} h", seconds / 3600);
  if (time >= 2min) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.{}f} s", seconds, time < 10s ? 1 : 0);
}

std::string title_of(endpoint which) {
  if (which.is_service()) return "node " + to_string(which.node);
  return (which.is_worker() ? "worker " : "the program ") + to_string(which);
}

}  // namespace troupe::detail
