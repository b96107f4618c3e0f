#include "suspended_calls.hpp"

namespace troupe::detail {

void suspended_calls::add(callee::running_call call, std::unique_ptr<resumable_call> coroutine,
                          object awaited) {
  const auto made = std::make_shared<waiting>(waiting{{call, std::move(coroutine)}, std::move(awaited)});
  waiting_.emplace(&*call, made);
  made->listed = session_.waits.list->add({.objects = {&made->awaited, 1},
                                           .within = &*call,
                                           .thread = &*call,
                                           .since_ns = wall_clock_ns(),
                                           .on_deadlock = [this, call](const std::string& cycle) {
                                             wake(*call, std::make_exception_ptr(deadlock_error{cycle}));
                                           }});
  if (call->cancelled) return on_cancelled(*call);
  session_.blobs.when_fetched(made->awaited, [this, call, wait = std::weak_ptr{made}](buffer fetched) {
    if (!wait.expired()) wake(*call, nullptr, std::move(fetched));
  });
}

void suspended_calls::on_cancelled(const served_call& call) {
  if (waiting_.contains(&call))
    wake(call, std::make_exception_ptr(cancelled_error{"the call was cancelled"}));
}

void suspended_calls::wake(const served_call& call, std::exception_ptr interruption, buffer fetched) {
  const std::shared_ptr<waiting> ended = std::move(waiting_.extract(&call).mapped());
  resumption& next = ready_.emplace_back(std::move(ended->held));
  next.interruption = std::move(interruption);
  next.fetched = std::move(fetched);
  const std::int64_t since_ns = ended->listed->since_ns;
  if (event_log* const events = session_.reports.events(); events && !next.interruption)
    events->on_waited(session_.job().program, call.as_parent(), ended->awaited.get(), since_ns);
  next.call->phases.waited_ns += wall_clock_ns() - since_ns;
  session_.waits.list->remove(ended->listed);
  on_ready_();
}

suspended_calls::resumption suspended_calls::take_ready() {
  resumption next = std::move(ready_.front());
  ready_.pop_front();
  return next;
}

std::deque<suspended_calls::resumption> suspended_calls::take_all() {
  while (!waiting_.empty()) on_cancelled(*waiting_.begin()->first);
  return std::exchange(ready_, {});
}

}  // namespace troupe::detail
