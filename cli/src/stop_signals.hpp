#pragma once

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>

#include "base/system.hpp"

namespace troupe::cli {

/// From now on, Ctrl-C, SIGTERM and SIGHUP make this descriptor readable instead of ending the process.
/// Call it before starting any thread.
inline detail::descriptor catch_stop_signals() {
  sigset_t stops;
  sigemptyset(&stops);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stops, number);
  sigprocmask(SIG_BLOCK, &stops, nullptr);
  return detail::descriptor{detail::checked(signalfd(-1, &stops, SFD_CLOEXEC), "catch signals")};
}

inline int take_signal(const detail::descriptor& stop_signal) {
  signalfd_siginfo received{};
  return read(stop_signal.get(), &received, sizeof received) > 0 ? static_cast<int>(received.ssi_signo) : 0;
}

}  // namespace troupe::cli
