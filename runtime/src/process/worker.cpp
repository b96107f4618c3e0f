#include "process/worker.hpp"

#include <unistd.h>

#include <cstdio>
#include <iostream>

namespace troupe::detail {
namespace {

bool is_task(const call_message& call) {
  return !call.header.actor;
}

}  // namespace

void worker::serve() {
  session_.start(this);
  pump& threads = session_.threads();
  object_table& objects = session_.calls().objects();
  pump::guard held = threads.lock();
  objects.send(session_.local(port::scheduler), worker_ready{});

  const auto has_work = [this] {
    return !queue_.empty() || job_over_ || (retired_ && session_.calls().is_idle());
  };
  for (;;) {
    if (!threads.spin_until(held, has_work)) threads.sleep_until(held, has_work, never);
    if (queue_.empty() || job_over_) exit(std::move(held));

    queued_call next = std::move(queue_.front());
    queue_.pop_front();
    running_ = true;
    depth_ = next.message.header.depth + 1;
    held.unlock();
    const reply_message reply = run(next.message);
    next.message.arguments.clear();
    held.lock();
    running_ = false;
    send_reply(objects, next.caller, reply);
  }
}

reply_message worker::run(const call_message& call) {
  reply_message reply{.serial = call.header.serial, .started_ns = wall_clock_ns()};
  const function_info& function = function_of(call.header.function);
  try {
    reply.result = function.invoke({call.arguments, instances_[call.header.actor]});
  } catch (...) {
    reply.status = reply_status::failed;
    reply.result = failed_with(current_failure(function.name, to_string(session_.self().node))).content;
  }
  reply.duration_ns = wall_clock_ns() - reply.started_ns;
  return reply;
}

void worker::exit(pump::guard held) {
  held.unlock();
  instances_.clear();
  session_.leave();
  // The program's globals are the program's to destroy, and other threads may still use this copy of them.
  std::cout.flush();
  std::fflush(nullptr);
  _exit(0);
}

bool worker::receive(const frame& in, const std::vector<object>& objects) {
  if (in.kind != kind_of<call_message>) return dispatch<call_recalled, worker_retired, job_over>(*this, in);
  queue_.push_back({in.from, read_call(in, objects)});
  if (blocked_threads_ > 0) on_slow_call();
  return true;
}

void worker::on(endpoint from, const call_recalled& message) {
  return_calls_if([&](const queued_call& each) {
    return each.caller == from && each.message.header.serial == message.serial;
  });
}

void worker::on(endpoint, const worker_retired&) {
  retired_ = true;
}

void worker::on(endpoint, const job_over&) {
  if (running_) _exit(0);
  job_over_ = true;
}

void worker::on_slow_call() {
  // Other workers may be free, and the running call may even be waiting for one of these.
  if (running_) return_calls_if([](const queued_call& each) { return is_task(each.message); });
}

void worker::on_blocked(bool blocked) {
  blocked_threads_ += blocked ? 1 : -1;
  if (blocked_threads_ != (blocked ? 1 : 0)) return;
  session_.calls().objects().send(session_.local(port::scheduler), worker_blocked{blocked});
  if (blocked) on_slow_call();
}

void worker::return_calls_if(function_ref<bool(const queued_call&)> is_unwanted) {
  std::erase_if(queue_, [&](const queued_call& each) {
    if (!is_unwanted(each)) return false;
    send_reply(session_.calls().objects(), each.caller, {each.message.header.serial, reply_status::returned});
    return true;
  });
}

}  // namespace troupe::detail
