#include "services/launch/fork_server.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/machine/crash_trace.hpp"
#include "base/time.hpp"
#include "protocol/transport/local_socket.hpp"

namespace troupe::detail {
namespace {

constexpr std::chrono::milliseconds forking_time_max = 2s;

descriptor_pair socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "open a socket");
  return {descriptor{ends[0]}, descriptor{ends[1]}};
}

bool send_line(const descriptor& socket, std::string line) {
  line += '\n';
  return send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
}

/// Another thread's locks would stay locked in a worker. A module that Python's site imports may start one.
bool has_one_thread() {
  std::error_code unlisted;
  return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/task", unlisted}) == 1;
}

/// Like `fork`, but the new process is a child of this one's parent. The C library has no call for that, so
/// this does what its `fork` would: the new thread gets its own id, and its list of robust mutexes again.
pid_t fork_sibling(pid_t* thread_id) {
  robust_list_head* robust = nullptr;
  std::size_t robust_size = 0;
  syscall(SYS_get_robust_list, 0, &robust, &robust_size);
  // The kernel orders the last two arguments by architecture, and without CLONE_SETTLS ignores the other.
  const auto pid = static_cast<pid_t>(
      syscall(SYS_clone, CLONE_PARENT | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD, nullptr, nullptr,
              thread_id, thread_id));
  if (pid == 0) syscall(SYS_set_robust_list, robust, robust_size);
  return pid;
}

/// Does what `child` does between its fork and its exec. Ends the process if the node has given up on it.
void become_worker(pid_t node, const descriptor& reply, const std::array<int, 3>& streams) {
  setpgid(0, 0);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != node) _exit(1);
  dup2(descriptor{open("/dev/null", O_RDONLY)}.get(), STDIN_FILENO);
  for (int place = STDOUT_FILENO; const int each : streams) dup2(each, place++);
  static_assert(crash_trace_fd == STDERR_FILENO + 1);

  const std::string orders = send_line(reply, std::to_string(getpid())) ? read_line(reply, 1h) : "";
  const std::size_t end_of_name = orders.find('=');
  if (end_of_name == std::string::npos) _exit(1);
  setenv(orders.substr(0, end_of_name).c_str(), orders.substr(end_of_name + 1).c_str(), 1);
}

}  // namespace

fork_server::fork_server(child_config worker) {
  auto [own, theirs] = socket_pair();
  socket_ = std::move(own);
  pipe_ends output = make_pipe();
  output_ = std::move(output.reading);
  worker.arguments.emplace_back("--fork-server");
  worker.input = theirs.get();
  // With its number taken, the interpreter opens nothing where a worker's crash report goes.
  worker.output = worker.errors = worker.crash_trace = output.writing.get();
  process_.emplace(worker);
}

bool fork_server::await_readiness() {
  return is_ready_ = read_line(socket_, forking_time_max) == "ready";
}

std::optional<pid_t> fork_server::fork(const child_config& worker, const std::string& orders) {
  const auto copy_of = [](int given, int otherwise) {
    return descriptor{fcntl(given >= 0 ? given : otherwise, F_DUPFD_CLOEXEC, 0)};
  };
  auto [reply, theirs] = socket_pair();
  is_ready_ =
      pass_descriptors(socket_, theirs, copy_of(worker.crash_trace, -1)) &&
      pass_descriptors(socket_, copy_of(worker.output, STDOUT_FILENO), copy_of(worker.errors, STDERR_FILENO));
  theirs = {};
  const std::string pid = is_ready_ ? read_line(reply, forking_time_max) : "";
  is_ready_ = !pid.empty();
  if (!is_ready_) return std::nullopt;
  // If this fails, the worker has died, and is reported like any that dies while it starts.
  send_line(reply, orders);
  return std::stoi(pid);
}

void serve_forks(function_ref<void()> before, function_ref<void(bool)> after) {
  const pid_t node = getppid();
  const descriptor requests{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
  pid_t* thread_id = nullptr;
  const bool knows_thread_id =
      prctl(PR_GET_TID_ADDRESS, &thread_id) == 0 && thread_id && *thread_id == gettid();
  if (!knows_thread_id || !has_one_thread() || !send_line(requests, "ready")) _exit(0);

  for (std::deque<descriptor_pair> passed; receive_wakeups(requests, passed) > 0;) {
    if (passed.size() < 2) continue;
    const std::deque<descriptor_pair> request = std::exchange(passed, {});
    before();
    const bool is_worker = fork_sibling(thread_id) == 0;
    if (is_worker)
      become_worker(node, request[0][0], {request[1][0].get(), request[1][1].get(), request[0][1].get()});
    after(is_worker);
    if (is_worker) return;
  }
  _exit(0);
}

}  // namespace troupe::detail
