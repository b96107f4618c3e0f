#include "stacks.hpp"

#include <backtrace.h>
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

#include "base/machine/crash_trace.hpp"
#include "base/time.hpp"
#include "troupe/detail/job.hpp"
#include "worker/crash_report.hpp"

namespace troupe::detail {
namespace {

/// SIGURG is ignored by default, and hardly any program handles it.
constexpr int stack_signal = SIGURG;
constexpr auto answer_time = 500ms;

std::string (*interpreter_stacks)() = nullptr;

/// The thread that is asked writes its own return addresses here, from the signal's handler.
struct sample {
  backtrace_state* symbols = nullptr;
  std::atomic<pid_t> asked{};  ///< The thread that clears this may write the other fields.
  std::atomic<bool> is_written = false;
  std::array<std::uintptr_t, crash_frames_max> addresses{};
  std::size_t count = 0;
} taken;

void on_signal(int) {
  if (pid_t self = gettid(); !taken.asked.compare_exchange_strong(self, {})) return;
  const int before = errno;
  taken.count = 0;
  const auto add = [](void*, std::uintptr_t address) {
    taken.addresses[taken.count] = address;
    return ++taken.count == taken.addresses.size() ? 1 : 0;
  };
  // The frames to skip are this one and the kernel's trampoline.
  backtrace_simple(taken.symbols, 2, add, ignore_backtrace_error, nullptr);
  taken.is_written = true;
  errno = before;
}

bool take_over_signal() {
  struct sigaction action {};
  sigaction(stack_signal, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return action.sa_handler == on_signal;
  taken.symbols = backtrace_create_state("/proc/self/exe", 1, ignore_backtrace_error, nullptr);
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  return sigaction(stack_signal, &action, nullptr) == 0;
}

/// Appends one frame in the format of a crash's trace.
int write_frame(void* text, std::uintptr_t address, const char* file, int line, const char* function) {
  std::string& written = *static_cast<std::string*>(text);
  const auto write_symbol = [](void* to, std::uintptr_t, const char* name, std::uintptr_t, std::uintptr_t) {
    if (name) *static_cast<std::string*>(to) += name;
  };
  if (function) {
    written += function;
  } else {
    backtrace_syminfo(taken.symbols, address, write_symbol, ignore_backtrace_error, text);
  }
  written += file ? fmt::format("\t{}:{}\n", file, line) : "\n";
  return 0;
}

std::string stack_of(pid_t thread) {
  taken.is_written = false;
  taken.asked = thread;
  if (tgkill(getpid(), thread, stack_signal) != 0) return "\n    (it has ended)";
  for (const deadline until = steady::now() + answer_time; !taken.is_written;
       std::this_thread::sleep_for(1ms)) {
    if (steady::now() > until && taken.asked.exchange({}))
      return "\n    (it blocks signals, or is in the kernel)";
  }
  std::string written;
  for (std::size_t i = 0; i < taken.count; ++i)
    backtrace_pcinfo(taken.symbols, taken.addresses[i], write_frame, ignore_backtrace_error, &written);
  return readable_trace(written);
}

struct named_thread {
  pid_t thread;
  std::string title;
};

std::string read_stacks(const std::vector<named_thread>& threads) {
  if (interpreter_stacks) return interpreter_stacks();
  if (!take_over_signal()) return "  The program handles SIGURG itself, so its stacks cannot be read.\n";
  std::string text;
  for (const auto& [thread, title] : threads) text += fmt::format("  {}{}\n", title, stack_of(thread));
  return text;
}

}  // namespace

void set_stack_reader(std::string (*read)()) {
  interpreter_stacks = read;
}

void stack_reporter::on(endpoint, const stacks_wanted& message) {
  const object_id reply = message.reply;
  try {
    reader_.start();
  } catch (const overloaded_error& cause) {
    return answer(core_.link, reply, std::string{cause.what()} + "\n");
  }
  std::vector<named_thread> threads;
  if (!core_.role) threads.push_back({first_thread_, "the thread that called init"});
  if (core_.role) {
    for (const served_call& each : core_.role->served().running()) {
      if (!each.is_suspended) threads.push_back({each.thread, std::string{each.name()}});
    }
  }
  reader_.push([this, reply, threads = std::move(threads)] {
    const std::string text = read_stacks(threads);
    const event_loop::guard held = core_.threads.lock();
    answer(core_.link, reply, text);
    core_.threads.touch();
  });
}

}  // namespace troupe::detail
