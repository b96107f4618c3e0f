#include "services/launch/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/machine/crash_trace.hpp"
#include "services/launch/environment.hpp"
#include "troupe/detail/buffer.hpp"

namespace troupe::detail {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

struct launch {
  const child_config& config;
  std::vector<char*> arguments = c_strings(config.arguments);
  std::vector<char*> environment = c_strings(config.environment);
  pid_t parent = getpid();
  int failure = 0;
};

/// Runs in the child, which shares its parent's memory until `execve`, so it only makes system calls.
/// `posix_spawn` works the same way, but cannot ask for a signal at the parent's death.
__attribute__((no_sanitize("address", "thread"))) void exec_child(launch& plan) {
  const child_config& config = plan.config;
  // Avoid a new session if possible: the kernel may schedule by session, and yields rarely cross sessions.
  config.outlives_parent ? setsid() : setpgid(0, 0);
  if (!config.outlives_parent && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != plan.parent)) return;

  syscall(SYS_dup3, config.input >= 0 ? config.input : syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY),
          STDIN_FILENO, 0);
  if (config.output >= 0) syscall(SYS_dup3, config.output, STDOUT_FILENO, 0);
  if (config.errors >= 0) syscall(SYS_dup3, config.errors, STDERR_FILENO, 0);
  if (config.crash_trace >= 0) {
    syscall(SYS_dup3, config.crash_trace, crash_trace_fd, 0);
    syscall(SYS_fcntl, crash_trace_fd, F_SETFD, 0);  // In case the descriptor already had that number.
  }
  syscall(SYS_close_range, config.crash_trace >= 0 ? crash_trace_fd + 1 : crash_trace_fd, ~0U, 0);
  syscall(SYS_chdir, config.folder.c_str());

  const std::array<std::uint64_t, 4> all_zero{};  // The default action, and also the empty set.
  for (int number = 1; number < NSIG; ++number)
    syscall(SYS_rt_sigaction, number, all_zero.data(), nullptr, 8);
  // A terminal may stop a process that writes to it from the background, unless SIGTTOU is ignored.
  const std::array<std::uint64_t, 4> ignored{1};
  syscall(SYS_rt_sigaction, SIGTTOU, ignored.data(), nullptr, 8);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, all_zero.data(), nullptr, 8);

  syscall(SYS_execve, config.executable.c_str(), plan.arguments.data(), plan.environment.data());
  plan.failure = errno;
}

pid_t spawn(launch& plan) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  // `fork` would copy the page tables of the program, which may be huge.
  const pid_t pid = vfork();
  if (pid == 0) {
    exec_child(plan);
    _exit(127);
  }
  if (pid < 0) plan.failure = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return pid;
}

void wait_for_exit(pid_t pid) {
  while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
  }
}

[[noreturn]] void give_up(pid_t pid, int cause, const std::string& attempt) {
  if (pid > 0) {
    kill(pid, SIGKILL);
    wait_for_exit(pid);
  }
  if (cause == EAGAIN) throw_process_limit(attempt);
  errno = cause;
  throw_system_error(attempt);
}

pid_t start(const child_config& config) {
  launch plan{config};
  const pid_t pid = spawn(plan);
  if (plan.failure != 0) give_up(pid, plan.failure, "run " + config.arguments.front());
  return pid;
}

}  // namespace

child::child(const child_config& config) : child{start(config)} {
  owned_ = !config.outlives_parent;
}

child::child(pid_t started) : pid_{started}, ended_{static_cast<int>(syscall(SYS_pidfd_open, pid_, 0))} {
  if (!ended_) give_up(pid_, errno, "watch a new process");
}

child::~child() {
  if (!owned_) return;
  signal(SIGKILL);
  wait_for_exit(pid_);
}

void child::signal(int number) const {
  if (owned_) kill(-pid_, number);
}

std::optional<exit_status> child::reap() {
  siginfo_t info{};
  if (waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    owned_ = false;
    return exit_status{1, "ended, and the program collected its status before troupe could"};
  }
  if (info.si_pid == 0) return std::nullopt;
  // Kill the rest of the group first: until the child is reaped, its group id cannot be reused.
  signal(SIGKILL);
  wait_for_exit(pid_);
  owned_ = false;

  if (info.si_code == CLD_EXITED)
    return exit_status{info.si_status, fmt::format("exited with status {}", info.si_status)};
  const char* const name = sigabbrev_np(info.si_status);
  return exit_status{128 + info.si_status,
                     fmt::format("was killed by signal {} (SIG{})", info.si_status, name ? name : "RT")};
}

pipe_ends make_pipe() {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  pipe_ends pipe{descriptor{ends[0]}, descriptor{ends[1]}};
  checked(fcntl(ends[0], F_SETFL, O_NONBLOCK), "create a pipe");
  return pipe;
}

std::string read_line(const descriptor& pipe, std::chrono::milliseconds wait_limit) {
  std::string line;
  pollfd readable{pipe.get(), POLLIN, 0};
  const auto limit = static_cast<int>(wait_limit.count());
  for (char c = 0; poll(&readable, 1, limit) > 0 && read(pipe.get(), &c, 1) == 1 && c != '\n';) line += c;
  return line;
}

command_result run_command(const std::vector<std::string>& arguments, std::chrono::seconds limit,
                           const descriptor& input) {
  const descriptor output = shared_memory("troupe-output", 0);
  const descriptor errors = shared_memory("troupe-errors", 0);
  std::vector<std::string> words{"env", "--"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  child running{{.executable = "/usr/bin/env",
                 .arguments = words,
                 .environment = environment_with({"LC_ALL=C"}),
                 .input = input.get(),
                 .output = output.get(),
                 .errors = errors.get()}};
  pollfd ended{running.ended().get(), POLLIN, 0};
  while (poll(&ended, 1, static_cast<int>(limit / std::chrono::milliseconds{1})) < 0 && errno == EINTR) {
  }
  const auto text_in = [](const descriptor& file) {
    const mapping contents{file, mapping::access::read};
    return std::string{buffer{nullptr, contents.bytes()}.text().substr(0, 1 << 20)};
  };
  return {running.reap().value_or(exit_status{1, fmt::format("did not finish in {} s", limit.count())}),
          text_in(output), text_in(errors)};
}

}  // namespace troupe::detail
