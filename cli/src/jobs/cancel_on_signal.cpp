#include "jobs/cancel_on_signal.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "base/thread.hpp"
#include "stop_signals.hpp"
#include "troupe/errors.hpp"

namespace troupe::cli {

using namespace detail;

cancel_on_signal::cancel_on_signal() : done_{checked(eventfd(0, EFD_CLOEXEC), "create an event")} {
  sigemptyset(&caught_);
  for (const int number : {SIGINT, SIGTERM}) {
    // A shell has its background commands ignore Ctrl-C.
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&caught_, number);
  }
  signals_ = descriptor{checked(signalfd(-1, &caught_, SFD_CLOEXEC), "catch signals")};
  pthread_sigmask(SIG_BLOCK, &caught_, nullptr);
  thread_ = start_thread([this] { await_signal(); });
}

cancel_on_signal::~cancel_on_signal() {
  eventfd_write(done_.get(), 1);
  thread_.join();
}

void cancel_on_signal::set_job(std::shared_ptr<head_connection> head, std::string name) {
  const std::lock_guard lock{mutex_};
  head_ = std::move(head);
  job_ = std::move(name);
}

void cancel_on_signal::await_signal() {
  std::array<pollfd, 2> events{{{signals_.get(), POLLIN, 0}, {done_.get(), POLLIN, 0}}};
  while (poll(events.data(), events.size(), -1) < 0 && errno == EINTR) {
  }
  if (events[0].revents == 0) return;
  const int number = take_signal(signals_);
  // A second signal ends the process at once.
  pthread_sigmask(SIG_UNBLOCK, &caught_, nullptr);
  const std::lock_guard until_the_end{mutex_};
  if (head_) {
    std::fputs("\ntroupe: cancelling the job\n", stderr);
    if (!try_to_cancel())
      fmt::print(stderr, "troupe: the head did not answer, so the job may go on: run `troupe cancel {}`\n",
                 job_);
  }
  std::raise(number);
}

bool cancel_on_signal::try_to_cancel() {
  for (const deadline until = steady::now() + 5s; steady::now() < until; std::this_thread::sleep_for(50ms)) {
    try {
      head_->client()->ask<job_info>(port::jobs, cancel_wanted{.job = job_});
      return true;
    } catch (const worker_died_error&) {
      head_->reconnect();
    } catch (const error&) {
      continue;  // The submission has yet to reach the head.
    }
  }
  return false;
}

}  // namespace troupe::cli
