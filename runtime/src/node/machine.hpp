#pragma once

// What this process may use of the machine, within the limits of its container.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace troupe::detail {

struct container_limits {
  std::optional<double> cpus;
  std::optional<std::uint64_t> memory_bytes;

  /// The tightest limits of a control group and its ancestors, in version 1 or 2.
  static container_limits read(const std::filesystem::path& mount = "/sys/fs/cgroup",
                               const std::filesystem::path& membership = "/proc/self/cgroup");
};

double usable_cpus();
std::uint64_t usable_memory();

/// Equal for processes that see the same pids.
std::string machine_identity();

}  // namespace troupe::detail
