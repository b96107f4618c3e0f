#include "base/machine/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <thread>

#include "troupe/detail/function_ref.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// None if the file is missing, or says `max` or -1.
std::optional<double> positive_number_in(const std::filesystem::path& file, int position = 0) {
  std::ifstream in{file};
  double number = 0;
  for (int i = 0; i <= position; ++i) in >> number;
  return in && number > 0 ? std::optional{number} : std::nullopt;
}

template <class T>
void tighten(std::optional<T>& limit, std::optional<double> found) {
  if (found && (!limit || *found < static_cast<double>(*limit))) limit = static_cast<T>(*found);
}

std::optional<double> ratio(std::optional<double> quota, std::optional<double> period) {
  return quota && period ? std::optional{*quota / *period} : std::nullopt;
}

void tighten_from(container_limits& limits, const std::filesystem::path& group) {
  tighten(limits.cpus,
          ratio(positive_number_in(group / "cpu.max"), positive_number_in(group / "cpu.max", 1)));
  tighten(limits.cpus, ratio(positive_number_in(group / "cpu.cfs_quota_us"),
                             positive_number_in(group / "cpu.cfs_period_us")));
  tighten(limits.memory_bytes, positive_number_in(group / "memory.max"));
  tighten(limits.memory_bytes, positive_number_in(group / "memory.limit_in_bytes"));
}

/// In version 1, only the trees of controllers whose names have `wanted` in them.
void for_each_group(const std::filesystem::path& mount, const std::filesystem::path& membership,
                    std::string_view wanted, function_ref<void(const std::filesystem::path&)> visit) {
  std::ifstream groups{membership};
  // Each line is ID:CONTROLLERS:PATH. Version 2 has no controllers there, and one tree at the mount point.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && controllers.find(wanted) == std::string::npos) continue;
    std::filesystem::path group = mount / controllers;
    visit(group);
    for (const auto& part : std::filesystem::path{path}.relative_path()) visit(group /= part);
  }
}

/// Looks up `wanted` in a file of lines that begin with a name and a number. Returns 0 if it is missing.
std::uint64_t number_named(const std::filesystem::path& file, std::string_view wanted) {
  std::ifstream in{file};
  std::uint64_t number = 0;
  for (std::string name, rest; in >> name >> number; std::getline(in, rest)) {
    if (name == wanted) return number;
  }
  return 0;
}

}  // namespace

container_limits container_limits::read(const std::filesystem::path& mount,
                                        const std::filesystem::path& membership) {
  container_limits limits;
  for_each_group(mount, membership, "",
                 [&](const std::filesystem::path& group) { tighten_from(limits, group); });
  return limits;
}

memory_use memory_use::read(const std::filesystem::path& machine, const std::filesystem::path& mount,
                            const std::filesystem::path& membership) {
  memory_use tightest;
  const auto consider = [&](std::uint64_t limit, std::uint64_t used, std::uint64_t cached) {
    const std::uint64_t bytes = std::min(limit, used - std::min(used, cached));
    if (limit > 0 && limit - bytes < tightest.limit - tightest.bytes) tightest = {bytes, limit};
  };
  const std::uint64_t total = 1024 * number_named(machine, "MemTotal:");
  consider(total, total, 1024 * number_named(machine, "MemAvailable:"));
  for_each_group(mount, membership, "memory", [&](const std::filesystem::path& group) {
    const auto consider_files = [&](const char* limit, const char* usage, const std::string& prefix) {
      const auto bytes_max = positive_number_in(group / limit);
      if (!bytes_max || *bytes_max >= static_cast<double>(total)) return;
      consider(static_cast<std::uint64_t>(*bytes_max),
               static_cast<std::uint64_t>(positive_number_in(group / usage).value_or(0)),
               number_named(group / "memory.stat", prefix + "active_file") +
                   number_named(group / "memory.stat", prefix + "inactive_file"));
    };
    consider_files("memory.max", "memory.current", "");
    consider_files("memory.limit_in_bytes", "memory.usage_in_bytes", "total_");
  });
  return tightest;
}

std::uint64_t private_memory_of(int pid) {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::uint64_t shared = 0;
  std::ifstream{"/proc/" + std::to_string(pid) + "/statm"} >> mapped >> resident >> shared;
  return (resident - shared) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

double usable_cpus() {
  cpu_set_t allowed;
  const double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : static_cast<int>(std::thread::hardware_concurrency());
  // With less than one CPU, no ordinary task could ever run.
  return std::max(1.0, std::min(cores, container_limits::read().cpus.value_or(cores)));
}

std::uint64_t usable_memory() {
  const auto physical = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(physical, container_limits::read().memory_bytes.value_or(physical));
}

std::vector<std::string> gpu_names(std::optional<std::size_t> count, const char* visible,
                                   const std::filesystem::path& devices) {
  std::size_t wanted = count.value_or(0);
  std::error_code none;
  for (const auto& each :
       count ? std::filesystem::directory_iterator{} : std::filesystem::directory_iterator{devices, none}) {
    const std::string name = each.path().filename();
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    if (digits < name.size() && name.substr(0, digits) == "nvidia") ++wanted;
  }

  std::vector<std::string> names;
  std::istringstream list{visible ? visible : ""};
  // CUDA reads the list as far as its first invalid entry, such as -1.
  for (std::string name; names.size() < wanted && std::getline(list >> std::ws, name, ',') && !name.empty() &&
                         name[0] != '-';) {
    names.push_back(name);
  }
  while (!visible && names.size() < wanted) names.push_back(std::to_string(names.size()));
  if (count && names.size() < wanted) {
    throw input_error{"the node is to have " + std::to_string(wanted) +
                      " GPUs, but CUDA_VISIBLE_DEVICES names " + std::to_string(names.size())};
  }
  return names;
}

std::string machine_identity() {
  std::string boot;
  std::ifstream{"/proc/sys/kernel/random/boot_id"} >> boot;
  std::error_code ignored;
  return boot + std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string();
}

bool is_same_boot(const std::string& identity, const std::string& other) {
  return identity.substr(0, identity.find("pid:")) == other.substr(0, other.find("pid:"));
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace troupe::detail
