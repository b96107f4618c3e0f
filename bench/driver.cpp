#include "driver.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace troupe::bench {
namespace {

/// The number after `key` in a file of /proc, or 0 if the process has ended.
long proc_field(const std::string& pid, const char* file, std::string_view key) {
  std::ifstream lines{"/proc/" + pid + "/" + file};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return std::stol(line.substr(key.size()));
  }
  return 0;
}

std::vector<std::string> process_tree(pid_t root) {
  std::multimap<std::string, std::string> children;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc"}) {
    const std::string pid = entry.path().filename();
    if (pid.find_first_not_of("0123456789") != std::string::npos) continue;
    children.emplace(std::to_string(proc_field(pid, "status", "PPid:")), pid);
  }
  std::vector tree{std::to_string(root)};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const auto [first, last] = children.equal_range(tree[i]);
    for (auto child = first; child != last; ++child) tree.push_back(child->second);
  }
  return tree;
}

}  // namespace

driver::driver() {
  std::string program = std::filesystem::read_symlink("/proc/self/exe");
  std::string flag{argument};
  const std::array<char*, 3> arguments{program.data(), flag.data(), nullptr};

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot create a socket pair"};
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const int failure = posix_spawn(&pid_, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  socket_ = ends[0];

  if (failure != 0) {
    close(socket_);
    throw std::system_error{failure, std::generic_category(), "cannot start " + program};
  }
  if (char first = 0; read(socket_, &first, 1) != 1) {
    end();
    throw std::runtime_error{"the driver ended without a result"};
  }
}

double driver::memory_mib() const {
  long kib = 0;
  for (const std::string& pid : process_tree(pid_)) kib += proc_field(pid, "smaps_rollup", "Pss:");
  return static_cast<double>(kib) / 1024;
}

void driver::end() const noexcept {
  shutdown(socket_, SHUT_WR);
  waitpid(pid_, nullptr, 0);
  close(socket_);
}

}  // namespace troupe::bench
