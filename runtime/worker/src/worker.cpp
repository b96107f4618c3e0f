#include "worker.hpp"

#include <unistd.h>

#include <csignal>

#include "base/thread.hpp"
#include "services/launch/process_host.hpp"
#include "worker/crash_report.hpp"

namespace troupe::detail {
namespace {

/// The most threads that a shared worker starts for calls that are slow rather than blocked.
constexpr std::size_t busy_threads_max = 64;
/// How long a caller that reads nothing may hold up a replica.
constexpr auto announcing_time_max = 100ms;
constexpr std::int64_t slow_call_ns = 100'000'000;

}  // namespace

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
  callee_.interrupt = [](const served_call& call) {
    if (const int signal = interrupting_signal) ::tgkill(::getpid(), call.thread, signal);
  };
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
  if (box.running < box.concurrency && !will_postpone) add_thread();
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
