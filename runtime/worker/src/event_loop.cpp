#include "event_loop.hpp"
#include "base/thread.hpp"

#include <pthread.h>
#include <sched.h>

#include <csignal>

namespace troupe::detail {
namespace {

constexpr auto control_tick = 2ms;
constexpr int quiet_ticks_until_parked = 10;

/// Each poll of a ring takes its cache lines from the writer. While frames stream in, polling less often lets
/// the writer add many frames for one such transfer.
constexpr std::size_t stream_frames_min = 4;
constexpr auto stream_poll_interval = 20us;

/// Covers a round trip on a fast network, or through an event loop in Python.
constexpr auto far_spin_time = 200us;

}  // namespace

void event_loop::start() {
  control_ = start_thread([this] {
    // Signals are for the user's threads.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    run_control_thread();
  });
  name_thread(control_, "troupe-control");
}

void event_loop::stop() {
  if (!control_.joinable()) return;
  {
    const guard held = lock();
    stopping_ = true;
    touch();
    control_alarm_.notify_one();
  }
  control_.join();
}

void event_loop::touch() {
  ++touches_;
  is_handed_over_ = false;
  if (has_leader_) channels_.sockets().wake();
  if (followers_ > 0) news_.notify_all();
  if (std::exchange(control_parked_, false)) control_alarm_.notify_one();
}

void event_loop::hand_over() {
  is_handed_over_ = true;
  control_alarm_.notify_one();
}

void event_loop::turn() {
  const std::size_t handled = owner_.turn();
  next_poll_ = handled >= stream_frames_min ? steady::now() + stream_poll_interval : deadline{};
  if (handled == 0) return;
  if (has_leader_) channels_.sockets().wake();
  if (followers_ > 0) news_.notify_all();
}

bool event_loop::spin_until(guard& held, function_ref<bool()> done, bool is_patient) {
  touch();
  if (done()) return true;
  spinner_.time_max = is_patient || owner_.has_direct_connections() ? far_spin_time : spinner::usual_time;
  const bool is_done = spinner_.spin(
      held, [&] { return turn(), done(); }, next_poll_);
  // If this thread was delayed while it spun, the control thread has taken over and sleeps with no timeout.
  // Wake it, or calls would stay queued behind the call that this thread now runs.
  if (is_done && has_leader_) touch();
  return is_done;
}

bool event_loop::sleep_until(guard& held, function_ref<bool()> done, deadline until) {
  ++sleepers_;
  while (!done() && steady::now() < until) {
    if (has_leader_) {
      ++followers_;
      news_.wait_until(held, std::min(until, steady::now() + 1h));
      --followers_;
    } else {
      lead(held, done, until);
    }
  }
  --sleepers_;
  touch();
  return done();
}

void event_loop::lead(guard& held, function_ref<bool()> done, deadline until) noexcept {
  std::uint64_t graphs_seen = owner_.graphs_received();
  has_leader_ = true;
  channels_.sleep(held, std::min(until, owner_.next_timer()));
  has_leader_ = false;
  owner_.turn();
  if (followers_ > 0) news_.notify_all();
  // Each turn of a loop of continuations waits for this process, as a loop of single calls would.
  const auto has_news = [&] { return turn(), done() || owner_.graphs_received() != graphs_seen; };
  while (std::exchange(graphs_seen, owner_.graphs_received()) != owner_.graphs_received() && !done() &&
         steady::now() < until)
    spinner_.spin(held, has_news);
}

void event_loop::run_control_thread() {
  guard held = lock();
  for (int quiet_ticks = 0; !stopping_;) {
    std::uint64_t touches_seen = touches_;
    const auto is_quiet = [&] { return touches_ == touches_seen; };
    control_alarm_.wait_for(held, control_tick, [&] { return is_handed_over_ || stopping_; });
    if (std::exchange(is_handed_over_, false)) touches_seen = touches_;
    if (!has_leader_) {
      channels_.check_sockets();
      owner_.turn();
      if (followers_ > 0) news_.notify_all();
    }
    owner_.on_control_tick();
    quiet_ticks = is_quiet() ? quiet_ticks + 1 : 0;

    const auto is_relieved = [&] { return !is_quiet() || sleepers_ > 0 || stopping_; };
    while (!is_relieved()) {
      owner_.on_unattended();
      lead(held, is_relieved, never);
    }
    if (quiet_ticks >= quiet_ticks_until_parked && is_quiet() && sleepers_ > 0) {
      control_parked_ = true;
      control_alarm_.wait(held, [&] { return !control_parked_ || stopping_; });
      // It takes two ticks to tell that a call is slow.
      quiet_ticks = 0;
    }
  }
}

}  // namespace troupe::detail
