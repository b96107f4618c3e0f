#include "launch/memory_guard.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <numeric>

#include "base/system.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {
namespace {

constexpr std::uint64_t percent_max = 95;
constexpr auto freeing_time = 300ms;
/// A core that only touches huge pages, the quickest way to use memory, reaches about 14 GB/s.
constexpr double bytes_per_core_second = 15e9;

}  // namespace

std::optional<memory_use> memory_guard::shortage(std::span<const int> pids, deadline now) {
  has_room_until_ = now;
  if (now < calm_until_) return std::nullopt;
  const memory_use machine = memory_use::read();
  const std::uint64_t machine_max = machine.limit / 100 * percent_max;
  if (machine.bytes > machine_max) return machine;
  memory_use own{0, UINT64_MAX};
  if (limit_ > 0) {
    own.limit = limit_;
    for (const int pid : pids) own.bytes += private_memory_of(pid);
    if (own.bytes > own.limit) return own;
  }
  const std::uint64_t room = std::min(machine_max - machine.bytes, own.limit - own.bytes);
  const double seconds = std::min(static_cast<double>(room) / (bytes_per_core_second * cpus_), 1.0);
  has_room_until_ += std::chrono::milliseconds{static_cast<std::int64_t>(1000 * seconds)};
  return std::nullopt;
}

std::chrono::milliseconds memory_guard::time_to_fill(deadline now) const {
  return std::max(std::chrono::floor<std::chrono::milliseconds>(has_room_until_ - now), 0ms);
}

std::optional<memory_guard::verdict> memory_guard::choose(std::span<const candidate> candidates,
                                                          const memory_use& shortage, deadline now) {
  if (candidates.empty()) return std::nullopt;
  std::vector<std::uint64_t> bytes;
  for (const candidate& each : candidates) bytes.push_back(private_memory_of(each.pid));
  const std::uint64_t most = std::ranges::max(bytes);
  const bool is_held_outside = std::reduce(bytes.begin(), bytes.end()) < shortage.bytes / 2;
  if (is_held_outside && most < shortage.limit / 10) return std::nullopt;

  auto chosen = static_cast<std::size_t>(std::ranges::find(bytes, most) - bytes.begin());
  for (std::size_t index = candidates.size(); index-- > 0;) {
    const loss cost = candidates[index].cost;
    if (bytes[index] >= most / 4 * 3 && cost != loss::its_work && cost <= candidates[chosen].cost)
      chosen = index;
  }
  calm_until_ = now + freeing_time;
  return verdict{
      chosen,
      fmt::format("{}it held {}, and {} were in use of the {} {}", killed_for_memory,
                  format_bytes(bytes[chosen]), format_bytes(shortage.bytes), format_bytes(shortage.limit),
                  shortage.limit == limit_ ? "that --memory-limit allows" : "on " + host_name())};
}

}  // namespace troupe::detail
