#pragma once

// What this process may use of the machine, within the limits of its container.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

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

/// The name of each of the node's GPUs in `CUDA_VISIBLE_DEVICES`, whose value is `visible`, if set. Without a
/// `count`, counts the NVIDIA devices in `devices`. Throws `input_error` if `visible` has too few.
std::vector<std::string> gpu_names(std::optional<std::size_t> count, const char* visible,
                                   const std::filesystem::path& devices = "/dev");

/// Equal for processes that see the same pids.
std::string machine_identity();
/// Whether two results of `machine_identity` come from the same boot of the same kernel.
bool is_same_boot(const std::string& identity, const std::string& other);
std::string host_name();

/// Memory that dropping caches cannot free, in the machine or control group that is nearest to its limit.
struct memory_use {
  std::uint64_t bytes = 0;
  std::uint64_t limit = UINT64_MAX;

  static memory_use read(const std::filesystem::path& machine = "/proc/meminfo",
                         const std::filesystem::path& mount = "/sys/fs/cgroup",
                         const std::filesystem::path& membership = "/proc/self/cgroup");
};

/// What a process has in memory and shares with no file; 0 if it has ended.
std::uint64_t private_memory_of(int pid);

}  // namespace troupe::detail
