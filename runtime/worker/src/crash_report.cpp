#include "worker/crash_report.hpp"

#include <backtrace.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstring>

#include "base/machine/crash_trace.hpp"
#include "protocol/wire/failure.hpp"

namespace troupe::detail {
namespace {

// The handler makes only signal-safe calls: libbacktrace maps its own memory, and the node demangles.

constexpr std::size_t stack_bytes = std::size_t{256} << 10;
constexpr unsigned report_seconds_max = 10;

backtrace_state* symbols = nullptr;
int report_file = -1;
bool reports_assertions = false;
std::array<struct sigaction, NSIG> earlier_actions{};

void put(const char* text) {
  [[maybe_unused]] const ssize_t lost_if_it_fails =
      write(report_file, text ? text : "", text ? std::strlen(text) : 0);
}

int put_frame(void* count, std::uintptr_t address, const char* file, int line, const char* function) {
  if (function) {
    put(function);
  } else {
    const auto put_symbol = [](void*, std::uintptr_t, const char* name, std::uintptr_t, std::uintptr_t) {
      put(name);
    };
    backtrace_syminfo(symbols, address, put_symbol, ignore_backtrace_error, nullptr);
  }
  if (file) {
    std::array<char, 16> digits{':'};
    std::to_chars(digits.data() + 1, digits.data() + digits.size() - 1, line);
    put("\t");
    put(file);
    put(digits.data());
  }
  put("\n");
  return ++*static_cast<int*>(count) >= crash_frames_max ? 1 : 0;
}

void disable_signal_stack() {
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  sigaltstack(&none, nullptr);
}

void on_crash(int number) {
  static std::atomic_flag is_reporting;
  if (!is_reporting.test_and_set()) {
    alarm(report_seconds_max);
    int count = 0;
    // The frames to skip are this one and the kernel's trampoline.
    backtrace_full(symbols, 2, put_frame, ignore_backtrace_error, &count);
  } else {
    sleep(report_seconds_max);
  }
  sigaction(number, &earlier_actions[number], nullptr);
  std::raise(number);
}

void report_cause(std::string cause) {
  std::ranges::replace(cause, '\n', ' ');
  add_to_crash_report("! " + cause + '\n');
}

/// The library's handler would print the exception for each attempt. The report has it once.
[[noreturn]] void on_terminate() {
  if (std::current_exception()) {
    const failure thrown = current_failure({}, {});
    report_cause("uncaught " + thrown.type + ": " + thrown.message);
  }
  std::abort();
}

}  // namespace

// Takes the place of the C library's, which would print the assertion for each attempt.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak, noreturn]] void __assert_fail(const char* assertion, const char* file, unsigned line,
                                                      const char* function) noexcept {
  if (reports_assertions) {
    report_cause(fmt::format("the assertion `{}` failed at {}:{}", assertion, file, line));
  } else if (void* const original = dlsym(RTLD_NEXT, "__assert_fail")) {
    reinterpret_cast<void (*)(const char*, const char*, unsigned, const char*)>(original)(assertion, file,
                                                                                          line, function);
  }
  std::abort();
}

void report_uncaught_exceptions() {
  reports_assertions = report_file >= 0;
  if (report_file >= 0 && std::get_terminate() == __gnu_cxx::__verbose_terminate_handler)
    std::set_terminate(on_terminate);
}

int crash_report_descriptor() {
  // The program may have put anything at that number, so check that it is the node's sealable memory file.
  return fcntl(crash_trace_fd, F_GET_SEALS) < 0 ? -1 : crash_trace_fd;
}

void add_to_crash_report(const std::string& lines) {
  put(lines.c_str());
}

void report_crashes(other_handlers others) {
  if (symbols) return;
  report_file = crash_report_descriptor();
  if (report_file < 0) return;
  fcntl(report_file, F_SETFD, FD_CLOEXEC);
  symbols = backtrace_create_state("/proc/self/exe", 1, ignore_backtrace_error, nullptr);
  // The other handler's stack is too small for this one.
  if (others == other_handlers::run_afterwards) disable_signal_stack();
  [[gnu::used]] static const auto* const of_this_thread = new crash_stack;
  for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGTRAP}) {
    struct sigaction& earlier = earlier_actions[number];
    if (sigaction(number, nullptr, &earlier) != 0) continue;
    if (earlier.sa_handler != SIG_DFL && others == other_handlers::run_alone) continue;
    struct sigaction action {};
    action.sa_handler = on_crash;
    action.sa_flags = SA_ONSTACK;
    sigaction(number, &action, nullptr);
  }
}

crash_stack::crash_stack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || stack.ss_flags != SS_DISABLE) return;
  memory_ = std::make_unique_for_overwrite<char[]>(stack_bytes);
  stack = {.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = stack_bytes};
  sigaltstack(&stack, nullptr);
}

crash_stack::~crash_stack() {
  if (memory_) disable_signal_stack();
}

}  // namespace troupe::detail
