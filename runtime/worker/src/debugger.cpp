#include "debugger.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/machine/machine.hpp"
#include "session.hpp"
#include "troupe/debugging.hpp"

namespace troupe {
namespace detail {
namespace {

bool is_traced() {
  std::ifstream status{"/proc/self/status"};
  int tracer = 0;
  for (std::string word; status >> word;) {
    if (word == "TracerPid:") status >> tracer;
  }
  return tracer != 0;
}

void await_tracer(std::string_view who, std::string_view commands) {
  if (is_traced()) return;
  // Yama lets only an ancestor attach by default. Other users still cannot.
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const std::string text =
      fmt::format("{} waits for a debugger. On {}, run: gdb -p {} {}", who, host_name(), getpid(), commands);
  const auto active = current_session_if_any();
  if (active && active->self().is_worker()) {
    active->send(active->job().program, notice{text});
  } else {
    fmt::print(stderr, "troupe: {}\n", text);
  }
  for (; !is_traced(); std::this_thread::sleep_for(50ms)) throw_if_cancelled();
}

}  // namespace

void wait_if_debugged(const function_info& function) {
  static const std::string wanted = environment_variable("TROUPE_DEBUG");
  static std::atomic<bool> has_waited = false;
  if (has_waited || (function.name != wanted && function.short_name != wanted)) return;
  // A constructor is known by its class's name.
  const bool is_constructor = this_call && this_call->header.concurrency > 0;
  await_tracer(function.name, fmt::format("-ex 'break {}{}' -ex continue", function.name,
                                          is_constructor ? "::" + function.short_name : ""));
  has_waited = true;
}

}  // namespace detail

void wait_for_debugger() {
  detail::await_tracer(detail::this_call ? detail::this_call->name() : "a thread", "-ex continue");
  std::raise(SIGTRAP);
}

}  // namespace troupe
