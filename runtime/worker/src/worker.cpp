#include "worker.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "base/fork.hpp"
#include "base/thread.hpp"
#include "core/calls/graph_codec.hpp"
#include "core/calls/library_functions.hpp"
#include "services/launch/process_host.hpp"
#include "troupe/detail/setup_timer.hpp"
#include "worker/cache_client.hpp"
#include "worker/crash_report.hpp"

namespace troupe::detail {
namespace {

/// The most threads that a shared worker starts for calls that are slow rather than blocked.
constexpr std::size_t busy_threads_max = 64;
/// How long a caller that reads nothing may hold up a replica.
constexpr auto announcing_time_max = 100ms;
constexpr auto exit_flush_time_max = 1s;
constexpr std::int64_t slow_call_ns = 100'000'000;

/// Exits without destructors: the globals are the program's to destroy, and other threads may still use them.
[[noreturn]] void exit_process(int status) {
  std::cout.flush();
  std::fflush(nullptr);
  _exit(status);
}

struct item_collector final : item_sink {
  explicit item_collector(std::vector<value>& into) : items{into} {}
  void yield(function_ref<value()> encode_item) override { items.push_back(encode_item()); }
  std::vector<value>& items;
};

}  // namespace

class worker::item_sender final : public item_sink {
public:
  item_sender(worker& owner, served_call& call) : owner_{owner}, call_{call} {}

  void check_count(std::size_t count) const override {
    if (call_.header.is_split && count != call_.header.items_allowed)
      throw input_error{
          fmt::format("{} gave {} results, not {}", call_.name(), count, call_.header.items_allowed)};
  }

  void yield(function_ref<value()> encode_item) override {
    if (call_.header.is_split && !call_.may_yield())
      throw input_error{
          fmt::format("{} gave more than {} results", call_.name(), call_.header.items_allowed)};
    event_loop& threads = owner_.session_.threads;
    event_loop::guard held = threads.lock();
    const auto may_go_on = [&] { return call_.may_yield() || call_.cancelled; };
    if (!threads.spin_until(held, may_go_on)) {
      owner_.callee_.await_reader(call_);
      owner_.on_blocked(true);
      threads.sleep_until(held, may_go_on, never);
      owner_.on_blocked(false);
    }
    if (call_.cancelled) throw cancelled_error{"the call was cancelled"};
    held.unlock();
    value item = call_.items_yielded < call_.header.items_skipped ? value{} : encode_item();
    if (owner_.callee_.durability()) item = within_durable_limit(std::move(item), "a result");
    held.lock();
    owner_.callee_.yield(call_, std::move(item));
    threads.touch();
  }

private:
  worker& owner_;
  served_call& call_;
};

class worker::fused_stage_sender final : public fused_stage_sink {
public:
  fused_stage_sender(worker& owner, served_call& call) : owner_{owner}, call_{call} {}

  void start_fused_stage(function_id function) override {
    const event_loop::guard held = owner_.session_.threads.lock();
    call_.header.function = function;
    started_ns_ = wall_clock_ns();
  }

  void finish_fused_stage(std::uint32_t index, const value& result, bool is_checkpoint) override {
    const std::int64_t duration_ns = wall_clock_ns() - started_ns_;
    event_loop::guard held = owner_.session_.threads.lock();
    owner_.callee_.finish_fused_stage(
        call_, {0, index, {duration_ns, result.size}, is_checkpoint ? std::optional{result} : std::nullopt});
    // The next fused stage must not begin while a full ring holds back this stage's checkpoint.
    if (is_checkpoint) owner_.session_.flush(held);
  }

private:
  worker& owner_;
  served_call& call_;
  std::int64_t started_ns_ = 0;
};

class worker::late_sender final : public late_reply {
public:
  late_sender(worker& owner, callee::running_call call, std::int64_t started_ns)
      : owner_{owner}, call_{call}, started_ns_{started_ns} {}

  void finish(function_ref<value()> produce) override {
    if (is_finished_.exchange(true)) return;
    reply_message reply{.started_ns = started_ns_};
    try {
      reply.result = produce();
      reply.duration_ns = wall_clock_ns() - started_ns_;
    } catch (...) {
      reply = owner_.reply_for_exception(*call_, started_ns_);
    }
    event_loop& threads = owner_.session_.threads;
    const event_loop::guard held = threads.lock();
    if (waits_ > 0) waited_ns_ += reply.started_ns + reply.duration_ns - waiting_since_ns_;
    reply.phases.waited_ns = waited_ns_;
    --owner_.postponed_calls_;
    owner_.callee_.finish(call_, std::move(reply));
    threads.touch();
  }

  bool is_cancelled() const override {
    const event_loop::guard held = owner_.session_.threads.lock();
    return !is_finished_ && call_->cancelled;
  }

  void set_waiting(bool is_waiting) override {
    const event_loop::guard held = owner_.session_.threads.lock();
    if (is_waiting && waits_++ == 0) waiting_since_ns_ = wall_clock_ns();
    if (!is_waiting && --waits_ == 0) waited_ns_ += wall_clock_ns() - waiting_since_ns_;
  }

private:
  worker& owner_;
  callee::running_call call_;
  std::int64_t started_ns_;
  std::atomic<bool> is_finished_ = false;
  int waits_ = 0;
  std::int64_t waiting_since_ns_ = 0;
  std::int64_t waited_ns_ = 0;
};

worker::worker(session& process, home runs_in)
    : session_{process},
      callee_{process.client.calls},
      suspended_{process,
                 [this] {
                   if (blocked_threads_ > 0) add_thread();
                   session_.threads.touch();
                 }},
      home_{runs_in} {
  callee_.on_suspended_cancelled = std::bind_front(&suspended_calls::on_cancelled, &suspended_);
}

void worker::serve(std::int64_t launched_ns) {
  session_.start(this);
  event_loop::guard held = session_.threads.lock();
  session_.objects.send(session_.local(port::scheduler), worker_ready{});
  if (event_log* const events = session_.reports.events())
    events->on_worker_started(session_.job().program, launched_ns,
                              [this] { return callee_.running_events(session_.job().program); });
  run_calls(held);
  clean_up(held);
}

void worker::run_calls(event_loop::guard& held) {
  for (const pid_t thread = gettid(); !has_ended_;) {
    if (!has_work() || job_over_) {
      await_call(held);
    } else if (can_resume()) {
      resume_call(held, thread);
    } else {
      start_call(held, thread);
    }
  }
}

void worker::start_call(event_loop::guard& held, pid_t thread) {
  const callee::running_call call = callee_.start();
  latest_depth_ = call->header.depth + 1;
  has_started_call_ = true;
  mailbox& box = *call->box;
  const bool will_postpone = box.is_starting_one;
  if (box.concurrency > 1 && !will_postpone) add_thread();
  // Keep the control thread ticking, so that it notices if this call is slow too.
  if (callee_.running().size() > 1) session_.threads.touch();
  call->thread = thread;
  call->started_ns = wall_clock_ns();
  if (call->arguments.size() > 1) {
    for (const value& each : call->arguments) session_.prefetch(each);
  }
  reply_message reply{.status = reply_status::returned};
  call_leftovers left;
  if (announce_start(held, *call)) {
    held.unlock();
    reply = run(*call, left);
    held.lock();
  }
  if (left.later) return hand_over(held, call, reply.started_ns, std::move(left.later));
  if (will_postpone) callee_.on_started(box);
  finish_or_suspend(call, std::move(reply), left);
}

void worker::resume_call(event_loop::guard& held, pid_t thread) {
  auto [call, coroutine, interruption, fetched] = suspended_.take_ready();
  has_started_call_ = true;
  call->thread = thread;
  callee_.resume(*call);
  if (call->header.actor && --suspended_methods_ == 0) on_blocked(false);
  if (call->box->concurrency > 1 && has_work()) add_thread();
  session_.threads.touch();
  call_leftovers left{.coroutine = std::move(coroutine), .interruption = std::move(interruption)};
  const std::size_t tasks = call->header.actor ? 0 : 1;
  resumed_tasks_ += tasks;
  held.unlock();
  reply_message reply = run(*call, left);
  held.lock();
  resumed_tasks_ -= tasks;
  finish_or_suspend(call, std::move(reply), left);
}

void worker::finish_or_suspend(callee::running_call call, reply_message&& reply, call_leftovers& left) {
  if (left.coroutine) {
    callee_.suspend(*call, reply.duration_ns);
    suspended_.add(call, std::move(left.coroutine), std::move(left.awaited));
    // An actor lends out its CPUs while a method waits, however it waits.
    if (call->header.actor && suspended_methods_++ == 0) on_blocked(true);
  } else if (!has_ended_) {
    callee_.finish(call, std::move(reply), left.batch_results);
  }
  if (has_listener_) session_.threads.touch();
}

void worker::hand_over(event_loop::guard& held, callee::running_call call, std::int64_t started_ns,
                       postponed_work later) {
  mailbox& box = *call->box;
  callee_.on_postponed(box);
  ++postponed_calls_;
  held.unlock();
  const auto reply = std::make_shared<late_sender>(*this, call, started_ns);
  try {
    // The exchange makes the work's captures be destroyed outside the lock too.
    std::exchange(later, {})(reply);
  } catch (...) {
    reply->finish([]() -> value { throw; });
  }
  held.lock();
  callee_.on_started(box);
}

void worker::await_call(event_loop::guard& held) {
  if (std::exchange(has_listener_, true)) {
    ++parked_threads_;
    unparked_.wait(held, [&] { return is_adding_thread_ || has_ended_; });
    --parked_threads_;
    is_adding_thread_ = false;
    return;
  }
  const auto is_done = [&] { return job_over_ || (retired_ && callee_.is_idle()); };
  const auto has_news = [&] { return has_work() || is_done() || has_ended_; };
  if (!session_.threads.spin_until(held, has_news)) session_.threads.sleep_until(held, has_news, never);
  if (is_done() && !has_ended_) retire(held);
  has_listener_ = false;
}

void worker::add_thread() {
  if (has_listener_ || has_ended_ || std::exchange(is_adding_thread_, true)) return;
  if (parked_threads_ > 0) return unparked_.notify_one();
  try {
    std::thread{[this] {
      unblock_signals();
      const crash_stack room_for_reports;
      event_loop::guard held = session_.threads.lock();
      is_adding_thread_ = false;
      run_calls(held);
      --added_threads_;
      unparked_.notify_all();
    }}.detach();
    ++added_threads_;
  } catch (const std::system_error&) {
    // No thread could be started, so the calls wait for an existing thread.
    is_adding_thread_ = false;
  }
}

/// Flushes the news that a call has started. If it died with this process, the call could be run twice.
bool worker::announce_start(event_loop::guard& held, const served_call& call) {
  const auto has_heard = [&](const served_call& each) {
    return each.taker || session_.flush(held, each.caller, announcing_time_max);
  };
  return !callee_.announce_start(call) || (has_heard(call) && std::ranges::all_of(call.batch, has_heard));
}

reply_message worker::reply_for_exception(const served_call& call, std::int64_t started_ns) {
  try {
    throw;
  } catch (const exit_request& request) {
    exit_on(request, call);
  } catch (...) {
    failure cause = current_failure(std::string{call.name()}, to_string(session_.self().node));
    if (!cause.actor) cause.actor = call.box->actor;
    return {0, reply_status::failed, started_ns, wall_clock_ns() - started_ns, failed_with(cause).content};
  }
}

void worker::exit_on(const exit_request& request, const served_call& call) {
  if (is_forked()) exit_process(request.status);
  add_to_crash_report(request.trace);
  event_loop::guard held = session_.threads.lock();
  if (const object_id actor = call.box->actor; actor && request.status == 0)
    session_.objects.send(actor.at_owner(actor.manager()), actor_exited{actor});
  // The replies to earlier calls must not end with this process.
  session_.flush(held, call.caller, exit_flush_time_max);
  session_.flush(held, {}, exit_flush_time_max);
  exit_process(request.status);
}

reply_message worker::run(served_call& call, call_leftovers& left) {
  reply_message reply{.started_ns = call.started_ns};
  this_call = &call;
  const std::chrono::nanoseconds setup_before = setup_timer::spent;
  try {
    if (!left.coroutine) {
      const auto lost = call.header.actor ? std::nullopt : open_recoverable_arguments(call);
      if (lost) reply.status = reply_status::lacks_argument;
      reply.result = lost ? pack(*lost) : invoke(call, left);
    }
    if (left.coroutine) reply.result = advance_coroutine(call, left);
    if (left.continuation) {
      reply.status = reply_status::continued;
      reply.result = encode_graph(std::exchange(left.continuation, {}));
    }
    reply.duration_ns = wall_clock_ns() - reply.started_ns;
  } catch (...) {
    left = {};
    reply = reply_for_exception(call, reply.started_ns);
  }
  if (is_forked()) exit_process(reply.status == reply_status::failed ? 1 : 0);
  if (const durability_begun* const terms = callee_.durability()) saver_.after_call(*terms, call, reply);
  call.phases.setup_us += in_microseconds(setup_timer::spent - setup_before);
  reply.phases = call.phases;
  this_call = nullptr;
  call.arguments.clear();
  return reply;
}

value worker::advance_coroutine(served_call& call, call_leftovers& left) {
  std::exception_ptr interruption = std::exchange(left.interruption, nullptr);
  while ((left.awaited = left.coroutine->resume(std::exchange(interruption, nullptr)))) {
    try {
      session_.require_own(left.awaited);
      return {};
    } catch (const error&) {
      interruption = std::current_exception();
    }
  }
  return std::exchange(left.coroutine, nullptr)
      ->result({.arguments = {}, .instance = call.box->instance, .continuation = room_for_graph(call, left)});
}

returned_graph* worker::room_for_graph(const served_call& call, call_leftovers& left) const {
  return call.header.may_continue && !callee_.durability() ? &left.continuation : nullptr;
}

/// Returns the position of the first argument that is lost.
std::optional<std::size_t> worker::open_recoverable_arguments(served_call& task) {
  for (std::size_t position = 0; position < task.arguments.size(); ++position) {
    value& given = task.arguments[position];
    try {
      if (!given.lineage) continue;
      const fetch_timer timed;
      given = *session_.blobs.open_blob(given, never);
    } catch (const object_lost_error&) {
      return position;
    }
  }
  return std::nullopt;
}

value worker::invoke(served_call& call, call_leftovers& left) {
  const call_header& header = call.header;
  mailbox& box = *call.box;
  if (header.function == no_function) {
    box.instance.reset();
    return {};
  }
  const auto constructor = box.constructor == no_function ? std::nullopt : std::optional{box.constructor};
  const function_info& function = header.name.empty()
                                      ? function_to_run(header.function)
                                      : function_named(constructor, header.name, header.function);
  if (!header.name.empty() && worker_hooks.before_run) worker_hooks.before_run(function);
  if (!call.batch.empty()) {
    for (served_call& other : call.batch)
      std::ranges::move(other.arguments, std::back_inserter(call.arguments));
    item_collector results{left.batch_results};
    return function.invoke({call.arguments, box.instance, &results});
  }
  fused_stage_sender fused_stages{*this, call};
  // A durable actor's call must have ended, with its result, before the state is saved.
  const bool is_durable = callee_.durability() != nullptr;
  if (header.items_allowed == 0) {
    const bool may_suspend = header.actor ? !is_durable : header.may_suspend && header.cache.empty();
    const invocation single{call.arguments,
                            box.instance,
                            nullptr,
                            &fused_stages,
                            header.name,
                            header.actor && !is_durable ? &left.later : nullptr,
                            room_for_graph(call, left),
                            may_suspend ? &left.coroutine : nullptr};
    if (header.cache.empty()) return function.invoke(single);
    return cached_or(header.cache, single, [&] { return function.invoke(single); });
  }
  if (is_durable && !header.is_split)
    throw input_error{fmt::format("{} is a generator, which a durable actor cannot have", call.name())};

  item_sender items{*this, call};
  function.invoke({call.arguments, box.instance, &items, nullptr, header.name});
  if (header.is_split && call.may_yield())
    throw input_error{
        fmt::format("{} gave only {} of {} results", call.name(), call.items_yielded, header.items_allowed)};
  if (call.items_yielded >= header.items_skipped) return {};
  throw object_lost_error{
      fmt::format("{} was run again after a crash, and yielded only {} items where it had yielded {}",
                  call.name(), call.items_yielded, header.items_skipped)};
}

void worker::retire(event_loop::guard& held) {
  auto instances = callee_.take_instances();
  held.unlock();
  instances.clear();
  held.lock();
  const auto is_done = [&] { return job_over_ || has_ended_ || session_.client.is_idle(); };
  if (!is_done()) session_.objects.send(session_.local(port::scheduler), worker_released{});
  session_.threads.sleep_until(held, is_done, never);
  if (home_ == home::thread) {
    session_.objects.unread().report_all();
    return end(0);
  }
  held.unlock();
  session_.leave();
  exit_process(0);
}

void worker::end(int status) {
  if (home_ == home::process) _exit(status);
  if (std::exchange(has_ended_, true)) return;
  callee_.cancel_running();
  session_.end({failure_kind::cancelled, "the call's worker has been ended"});
  session_.link.send(session_.local(port::launcher), worker_hung_up{session_.self()});
  unparked_.notify_all();
}

/// Frees what the end of a process would have freed.
void worker::clean_up(event_loop::guard& held) {
  unparked_.wait(held, [&] { return added_threads_ == 0; });
  auto coroutines = suspended_.take_all();
  auto instances = callee_.take_instances();
  held.unlock();
  coroutines.clear();
  instances.clear();
  session_.leave();
  held.lock();
  session_.role = nullptr;
}

bool worker::receive(const frame& in, const std::vector<object>& objects) {
  if (!callee_.receive(in, objects) && !stages_.receive(in, objects))
    return dispatch<worker_retired, worker_killed, job_over>(*this, in);
  if (callee_.has_stuck_call()) return end(0), true;
  if (blocked_threads_ > 0) on_slow_call();
  return true;
}

void worker::on(endpoint, const worker_retired&) {
  retired_ = true;
}

void worker::on(endpoint, const worker_killed&) {
  end(1);
}

void worker::on(endpoint, const job_over&) {
  session_.reports.flush_events();
  if (!callee_.running().empty()) return end(0);
  job_over_ = true;
}

void worker::on_slow_call() {
  if (has_ended_) return;
  callee_.report_starts();
  callee_.return_tasks();
  const std::size_t running = callee_.running().size() - postponed_calls_ - suspended_.size();
  // Of the tasks, only the latest can have the worker's lease.
  if (running > 0 && !callee_.running().back().header.actor && !callee_.running().back().has_left_lease) {
    const served_call& task = callee_.running().back();
    if (const std::pair slow{task.id(), task.header.function}; std::exchange(announced_, slow) != slow) {
      session_.objects.send(session_.local(port::scheduler), worker_busy{std::string{task.name()}});
    }
  }
  if (has_work() && running > 0 && running < blocked_threads_ + busy_threads_max) add_thread();
}

void worker::on_control_tick() {
  if (!std::exchange(has_started_call_, false)) return on_slow_call();
  // An actor with several threads may go on starting short calls beside a slow one.
  if (callee_.running().size() > 1 && wall_clock_ns() - callee_.running().front().started_ns > slow_call_ns)
    callee_.report_starts();
}

void worker::on_blocked(bool blocked) {
  blocked ? ++blocked_threads_ : --blocked_threads_;
  // Report even if another thread is already blocked, since it may have blocked under an earlier lease.
  if (blocked || blocked_threads_ == 0)
    session_.objects.send(session_.local(port::scheduler), worker_blocked{blocked});
  if (blocked) on_slow_call();
  if (blocked && can_resume()) session_.threads.touch();
}

}  // namespace troupe::detail
