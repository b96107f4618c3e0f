#include "cluster/stop.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "base/machine/home.hpp"
#include "base/time.hpp"
#include "commands.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

void send_signal(const descriptor& process, int number) {
  syscall(SYS_pidfd_send_signal, process.get(), number, nullptr, 0);
}

bool ends_by(const descriptor& process, deadline until) {
  const auto left =
      std::chrono::ceil<std::chrono::milliseconds>(std::max(until - steady::now(), steady::duration{}));
  pollfd ended{process.get(), POLLIN, 0};
  return poll(&ended, 1, static_cast<int>(left.count())) > 0;
}

}  // namespace

void end_processes(const std::vector<int>& pids, int signal) {
  std::vector<descriptor> processes;
  for (const int pid : pids) {
    if (descriptor process{static_cast<int>(syscall(SYS_pidfd_open, pid, 0))})
      processes.push_back(std::move(process));
  }
  for (const descriptor& process : processes) {
    send_signal(process, signal);
    send_signal(process, SIGCONT);
  }
  const deadline wait_limit = steady::now() + 15s;
  for (const descriptor& process : processes) {
    if (!ends_by(process, wait_limit)) send_signal(process, SIGKILL);
  }
  for (const descriptor& process : processes) ends_by(process, wait_limit + 10s);
}

int stop(bool purge) {
  const home state;
  std::vector<int> pids;
  for (const local_node& node : state.running_nodes()) pids.push_back(node.pid);
  end_processes(pids, SIGINT);
  if (purge) state.remove_local_state();
  if (pids.empty()) {
    fmt::print("No node is running in {}.\n", state.path().string());
  } else {
    fmt::print("Stopped {} node{}.\n", pids.size(), pids.size() == 1 ? "" : "s");
  }
  return 0;
}

}  // namespace troupe::cli
