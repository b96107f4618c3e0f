#include "launch/memory_guard.hpp"

#include <fmt/core.h>

#include "base/system.hpp"

namespace troupe::detail {
namespace {

constexpr std::uint64_t percent_max = 95;
constexpr auto freeing_time = 300ms;

}  // namespace

std::optional<memory_use> memory_guard::shortage(std::span<const int> pids, deadline now) const {
  if (now < calm_until_) return std::nullopt;
  if (const memory_use machine = memory_use::read(); machine.bytes > machine.limit / 100 * percent_max)
    return machine;
  if (limit_ == 0) return std::nullopt;
  memory_use own{0, limit_};
  for (const int pid : pids) own.bytes += private_memory_of(pid);
  return own.bytes > own.limit ? std::optional{own} : std::nullopt;
}

std::optional<std::string> memory_guard::condemn(int pid, const memory_use& shortage, deadline now) {
  const std::uint64_t bytes = private_memory_of(pid);
  if (bytes < shortage.limit / 100) return std::nullopt;
  calm_until_ = now + freeing_time;
  return fmt::format(
      "was killed because {} is short of memory: {} of {} were in use, and this newest task had {}",
      host_name(), format_bytes(shortage.bytes), format_bytes(shortage.limit), format_bytes(bytes));
}

}  // namespace troupe::detail
