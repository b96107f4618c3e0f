#include "call_client.hpp"

#include "core/calls/event_log.hpp"
#include "core/objects/stale_reference.hpp"

namespace troupe::detail {

namespace {

/// A loop that only submits reads replies this often, which is what lets its queued calls go out.
constexpr std::uint32_t submissions_per_turn = 64;

}  // namespace

object call_client::submit(call&& what, std::unique_ptr<item_slots> items) {
  core_.require_own(what.actor);
  core_.require_own(what.group);
  core_.require_own(what.arguments);
  const std::string_view label = function_of(what.function).name;
  if (items && !what.cache.empty())
    throw input_error{std::string{label} +
                      " is cached, so it has one result: it cannot be split, or be a generator"};
  const event_loop::guard held = core_.enter();
  if (++submissions_ % submissions_per_turn == 0) core_.turn();
  if (core_.ended) throw_failure(*core_.ended);
  throw_if_cancelled();
  object result = calls.submit(std::move(what), core_.origin(), label, std::move(items));
  adopt(result);
  return result;
}

void call_client::adopt(const object& result) {
  if (!this_call) return;
  this_call->cancelled ? calls.cancel(result) : this_call->adopt(result);
}

void call_client::allow_items(const object& done, std::span<const object> items) {
  core_.require_own(done);
  const event_loop::guard held = core_.enter();
  calls.allow_items(done, items);
}

plan_execution call_client::run(const execution_plan_ptr& prepared, std::vector<argument> inputs) {
  if (prepared->owner != core_.self()) throw_stale_reference();
  core_.require_own(inputs);
  const event_loop::guard held = core_.enter();
  if (++submissions_ % submissions_per_turn == 0) core_.turn();
  if (core_.ended) throw_failure(*core_.ended);
  plan_execution started = executions.start(prepared, core_.origin(), std::move(inputs));
  for (const object& output : started.outputs) adopt(output);
  return started;
}

void call_client::cancel(const object& result, cancel_terms terms) {
  core_.require_own(result);
  const event_loop::guard held = core_.enter();
  calls.cancel(result, terms);
}

void call_client::when_ready(const object& wanted, std::function<void()> callback, std::weak_ptr<void> owner,
                             blob_client* loader) {
  callbacks_.start();
  core_.require_own(wanted);
  const event_loop::guard held = core_.enter();
  const std::int64_t since_ns = calls.events() && !wanted->is_resolved() ? wall_clock_ns() : 0;
  const bool lends_cpus = loader && core_.role && !wanted->is_resolved();
  if (lends_cpus) core_.role->on_blocked(true);
  // The callback's captures are the user's, so no copy of the listener may destroy them under the lock.
  const auto call_back = [this, owner = std::move(owner), since_ns, lends_cpus, waiter = core_.parent(),
                          callback = std::make_shared<std::function<void()>>(std::move(callback))](
                             const object& done, buffer fetched = {}) {
    if (since_ns > 0 && done->made_by != group_id{})
      calls.events()->on_waited(core_.job().program, waiter, done.get(), since_ns);
    if (lends_cpus && core_.role) core_.role->on_blocked(false);
    ++callbacks_due_;
    callbacks_.push(std::exchange(*callback, {}));
    callbacks_.push([this, owner, fetched = std::move(fetched)] {
      const auto alive = owner.lock();
      if (!alive) return;
      const event_loop::guard again = core_.threads.lock();
      --callbacks_due_;
      core_.threads.touch();
    });
  };
  if (!loader) return core_.objects.listen(wanted, [call_back](const object& done) { call_back(done); });
  loader->when_fetched(wanted,
                       [call_back, wanted](buffer fetched) { call_back(wanted, std::move(fetched)); });
  core_.threads.hand_over();
}

void call_client::abandon(const failure& cause) {
  compiled_dags.abandon(cause);
  calls.abandon(cause);
}

}  // namespace troupe::detail
