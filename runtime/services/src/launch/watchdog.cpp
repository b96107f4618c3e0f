#include "launch/watchdog.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace troupe::detail {
namespace {

/// Leaves time for this process to be scheduled.
constexpr std::chrono::milliseconds margin{100};

/// Runs in a fork of a process with threads, so it only makes system calls. It ends when the pipe closes.
[[noreturn]] void watch_over(pid_t group, int pipe) {
  prctl(PR_SET_NAME, "troupe-watchdog");
  dup2(pipe, STDIN_FILENO);
  syscall(SYS_close_range, STDOUT_FILENO, ~0U, 0);
  deadline until = never;
  for (bool is_paused = false;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - steady::now()) - margin;
    const bool is_late = left.count() <= 0;
    if (std::exchange(is_paused, is_late) != is_late) kill(-group, is_late ? SIGSTOP : SIGCONT);
    pollfd readable{STDIN_FILENO, POLLIN, 0};
    const int wait_ms = is_late ? -1 : static_cast<int>(std::min<std::int64_t>(left.count(), INT32_MAX));
    if (poll(&readable, 1, wait_ms) > 0 && read(STDIN_FILENO, &until, sizeof until) == 0) _exit(0);
  }
}

pid_t start_watchdog(pid_t group, int pipe) {
  const pid_t pid = checked(fork(), "start a watchdog");
  if (pid == 0) watch_over(group, pipe);
  setpgid(pid, pid);
  return pid;
}

}  // namespace

watchdog::watchdog(pid_t group) : process_{start_watchdog(group, deadlines_.reading.get())} {
  checked(fcntl(deadlines_.writing.get(), F_SETFL, O_NONBLOCK), "start a watchdog");
}

void watchdog::let_run_until(deadline until) const {
  // The pipe is full only if the watchdog is itself frozen, and then the next renewal will do.
  [[maybe_unused]] const ssize_t written = write(deadlines_.writing.get(), &until, sizeof until);
}

}  // namespace troupe::detail
