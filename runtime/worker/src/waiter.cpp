#include "waiter.hpp"

namespace troupe::detail {

namespace {

constexpr auto interruption_period = 100ms;

struct counting_listener final : listener {
  void on_resolved(const object& done) override {
    ++count;
    last = done.get();
  }
  std::size_t count = 0;
  const future_state* last = nullptr;
};

}  // namespace

std::exception_ptr waiter::sleep_until(event_loop::guard& held, function_ref<bool()> done, deadline until) {
  if (!interruption_check) return core_.threads.sleep_until(held, done, until), nullptr;
  std::exception_ptr interruption;
  while (!interruption &&
         !core_.threads.sleep_until(held, done, std::min(until, steady::now() + interruption_period)) &&
         steady::now() < until) {
    held.unlock();
    try {
      interruption_check();
    } catch (...) {
      interruption = std::current_exception();
    }
    held.lock();
  }
  return interruption;
}

bool waiter::wait(event_loop::guard& held, std::span<const object> objects, function_ref<bool()> done,
                  deadline until) {
  if (core_.threads.spin_until(held, done)) return true;
  if (steady::now() >= until) return false;

  const auto listed = list->add({objects, this_call, this_thread_token(), wall_clock_ns(), until != never});
  const auto deadlock = [&] { return listed->deadlock(); };
  if (core_.role) core_.role->on_blocked(true);
  const std::exception_ptr interruption = sleep_until(
      held, [&] { return done() || deadlock() || is_call_cancelled(); }, until);
  if (core_.role) core_.role->on_blocked(false);
  const std::string cycle = deadlock() ? *deadlock() : "";
  list->remove(listed);

  if (interruption) std::rethrow_exception(interruption);
  if (done()) return true;
  throw_if_cancelled();
  if (!cycle.empty()) throw deadlock_error{cycle};
  return false;
}

bool waiter::await(const object& wanted, deadline until) {
  core_.require_own(wanted);
  event_loop::guard held = core_.enter();
  core_.objects.request(wanted);
  const std::int64_t started_ns = start_of_wait();
  if (!wait(
          held, {&wanted, 1}, [&] { return wanted->is_resolved(); }, until))
    return reports_.on_timed_out(started_ns), false;
  reports_.on_waited(wanted.get(), started_ns);
  return true;
}

void waiter::await_some(std::span<const object> objects, std::size_t count, deadline until) {
  for (const object& each : objects) core_.require_own(each);
  event_loop::guard held = core_.enter();
  const auto resolved = std::make_shared<counting_listener>();
  for (const object& each : objects) core_.objects.await(each, resolved);
  const auto stop_listening = [&](void*) {
    for (const object& each : objects) std::erase(each->listeners, resolved);
  };
  const std::unique_ptr<void, decltype(stop_listening)> however_it_ends{this, stop_listening};
  const std::int64_t started_ns = start_of_wait();
  const bool has_enough = wait(
      held, objects, [&] { return resolved->count >= count; }, until);
  has_enough && resolved->last ? reports_.on_waited(resolved->last, started_ns)
                               : reports_.on_timed_out(started_ns);
}

std::size_t waiter::await_all(std::size_t next, std::size_t end,
                              function_ref<const object&(std::size_t)> object_at, deadline until) {
  event_loop::guard held = core_.enter();
  for (std::size_t index = next; index < end; ++index) {
    const object& each = object_at(index);
    core_.require_own(each);
    if (has_failed(each)) return next;
    each->is_awaited = true;
    if (each->borrowed) core_.objects.request(each);
  }

  const std::int64_t started_ns = start_of_wait();
  const future_state* last = nullptr;
  // A listener per object would cost a tenth of a short call, so search only when some object has failed.
  for (std::uint64_t failures_seen = core_.objects.awaited_failures(); next < end;) {
    const object& pending = object_at(next);
    const auto has_news = [&] {
      return pending->is_resolved() || core_.objects.awaited_failures() != failures_seen;
    };
    if (!has_news()) {
      if (!wait(held, {&pending, 1}, has_news, until)) break;
      last = pending.get();
    }
    if (std::exchange(failures_seen, core_.objects.awaited_failures()) != failures_seen) {
      for (std::size_t index = next; index < end; ++index) {
        if (!has_failed(object_at(index))) continue;
        reports_.on_waited(object_at(index).get(), started_ns);
        return next;
      }
    }
    if (!pending->is_resolved()) continue;
    if (end > 1) core_.prefetch(pending->result.content);
    ++next;
  }
  if (next < end) reports_.on_timed_out(started_ns);
  if (next == end && last) reports_.on_waited(last, started_ns);
  return next;
}

bool waiter::await_answer(const object& reply, deadline until) {
  event_loop::guard held = core_.threads.lock();
  const auto done = [&] { return reply->is_resolved(); };
  if (core_.threads.spin_until(held, done)) return true;
  const auto listed = list->add({{&reply, 1}, this_call, this_thread_token(), wall_clock_ns(), true});
  const bool is_answered = core_.threads.sleep_until(held, done, until);
  list->remove(listed);
  return is_answered;
}

}  // namespace troupe::detail
