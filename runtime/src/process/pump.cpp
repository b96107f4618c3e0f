#include "process/pump.hpp"

#include <pthread.h>
#include <sched.h>

#include <csignal>

namespace troupe::detail {
namespace {

constexpr auto control_tick = 2ms;
constexpr int quiet_ticks_until_parked = 10;

/// A few times what it costs to sleep and be woken.
constexpr auto spin_time = 50us;
/// A yield that takes this long gave the core to something that does not give it back. A sleeper would have
/// been woken ahead of that, so spinning pauses, for longer each time.
constexpr auto slow_yield = 1ms;
constexpr int spin_penalty_max = 1024;

}  // namespace

void pump::start() {
  control_ = std::thread{[this] {
    // Signals are for the user's threads.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    pthread_setname_np(pthread_self(), "troupe-control");
    run_control_thread();
  }};
}

void pump::stop() {
  if (!control_.joinable()) return;
  {
    const guard held = lock();
    stopping_ = true;
    touch();
    control_alarm_.notify_one();
  }
  control_.join();
}

void pump::touch() {
  ++touches_;
  if (has_leader_) board_.sockets().wake();
  if (followers_ > 0) news_.notify_all();
  if (std::exchange(control_parked_, false)) control_alarm_.notify_one();
}

void pump::turn() {
  if (!owner_.turn()) return;
  if (has_leader_) board_.sockets().wake();
  if (followers_ > 0) news_.notify_all();
}

bool pump::spin_until(guard& held, function_ref<bool()> done) {
  touch();
  if (done()) return true;
  if (turn(); done()) return true;
  if (spins_to_skip_ > 0) {
    --spins_to_skip_;
    return false;
  }

  const deadline start = steady::now();
  for (deadline before = start; before - start < spin_time;) {
    held.unlock();
    sched_yield();
    held.lock();
    const deadline now = steady::now();
    if (now - before > slow_yield)
      spins_to_skip_ = spin_penalty_ = std::min(2 * spin_penalty_ + 8, spin_penalty_max);
    before = now;
    if (turn(); done()) {
      if (spins_to_skip_ == 0 && spin_penalty_ > 0) --spin_penalty_;
      return true;
    }
  }
  return false;
}

bool pump::sleep_until(guard& held, function_ref<bool()> done, deadline until) {
  ++sleepers_;
  while (!done() && steady::now() < until) {
    if (has_leader_) {
      ++followers_;
      news_.wait_until(held, std::min(until, steady::now() + 1h));
      --followers_;
    } else {
      lead(held, until);
    }
  }
  --sleepers_;
  touch();
  return done();
}

void pump::lead(guard& held, deadline until) {
  has_leader_ = true;
  board_.sleep(held, std::min(until, owner_.next_timer()));
  has_leader_ = false;
  owner_.turn();
  if (followers_ > 0) news_.notify_all();
}

void pump::run_control_thread() {
  guard held = lock();
  for (int quiet_ticks = 0; !stopping_;) {
    const std::uint64_t touches_seen = touches_;
    const auto is_quiet = [&] { return touches_ == touches_seen; };
    control_alarm_.wait_for(held, control_tick);
    if (!has_leader_) {
      board_.check_sockets();
      owner_.turn();
      if (followers_ > 0) news_.notify_all();
    }
    quiet_ticks = is_quiet() ? quiet_ticks + 1 : 0;

    while (is_quiet() && sleepers_ == 0 && !stopping_) {
      owner_.on_unattended();
      lead(held, never);
    }
    if (quiet_ticks >= quiet_ticks_until_parked && is_quiet() && sleepers_ > 0) {
      control_parked_ = true;
      control_alarm_.wait(held, [&] { return !control_parked_ || stopping_; });
    }
  }
}

}  // namespace troupe::detail
