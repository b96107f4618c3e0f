#include "worker/loop_client.hpp"

#include "session.hpp"

namespace troupe::detail {

loop_client::loop_client() : session_{current_session()} {}

void loop_client::subscribe(std::function<bool(const frame&, const std::vector<object>&)> take) {
  const event_loop::guard held = session_->threads.lock();
  session_->subscribers.push_back(std::move(take));
}

void loop_client::unsubscribe() {
  const event_loop::guard held = session_->threads.lock();
  session_->subscribers.clear();
}

plan_calls loop_client::submit(const execution_plan& steps, std::vector<argument> inputs,
                               const job_terms& job, const std::deque<object>& items,
                               std::uint64_t affinity) {
  const auto items_for = [&](std::size_t index, call& what) {
    what.affinity = affinity;
    return index + 1 == steps.steps.size() && !items.empty() ? std::make_unique<item_slots>(item_slots{items})
                                                             : nullptr;
  };
  const event_loop::guard held = session_->enter();
  return submit_plan(session_->client.calls, steps, std::move(inputs), {session_->self(), job}, items_for);
}

object loop_client::new_item() {
  return session_->objects.create();
}

void loop_client::allow_item(const object& stream, const object& item) {
  session_->client.allow_items(stream, {&item, 1});
}

void loop_client::listen(std::span<const object> objects, const std::shared_ptr<listener>& waiting) {
  const event_loop::guard held = session_->enter();
  for (const object& each : objects) {
    if (!each->is_resolved()) session_->objects.listen(each, waiting);
  }
}

void loop_client::cancel(std::span<const object> results) {
  const event_loop::guard held = session_->threads.lock();
  for (const object& each : results) session_->client.calls.cancel(each);
  session_->threads.touch();
}

bool loop_client::poll_until(function_ref<bool()> done) {
  event_loop::guard held = session_->threads.lock();
  // Once this gives up, a result has to wake two threads.
  if (session_->threads.spin_until(held, done, true)) return true;
  session_->threads.hand_over();
  return false;
}

}  // namespace troupe::detail
