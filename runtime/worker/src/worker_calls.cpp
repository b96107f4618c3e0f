// How a worker runs one call, and sends what that yields, returns or throws.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "base/fork.hpp"
#include "core/calls/graph_codec.hpp"
#include "core/calls/library_functions.hpp"
#include "troupe/detail/setup_timer.hpp"
#include "worker.hpp"
#include "worker/cache_client.hpp"
#include "worker/crash_report.hpp"

namespace troupe::detail {
namespace {

constexpr auto exit_flush_time_max = 1s;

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
      : owner_{owner}, call_{call}, id_{call->id()}, started_ns_{started_ns} {}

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

  void adopt(const object& child) override {
    const event_loop::guard held = owner_.session_.threads.lock();
    // A call that is made while cleaning up after a cancellation is wanted.
    if (!is_finished_ && !call_->cancelled) call_->adopt(child);
  }

  std::string id() const override { return to_string(id_); }

private:
  worker& owner_;
  callee::running_call call_;
  object_id id_;
  std::int64_t started_ns_;
  std::atomic<bool> is_finished_ = false;
  int waits_ = 0;
  std::int64_t waiting_since_ns_ = 0;
  std::int64_t waited_ns_ = 0;
};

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

void worker::exit_process(int status) {
  std::cout.flush();
  std::fflush(nullptr);
  _exit(status);
}

reply_message worker::reply_for_exception(served_call& call, std::int64_t started_ns) {
  try {
    throw;
  } catch (const exit_request& request) {
    exit_on(request, call);
    return callee::actor_has_ended();
  } catch (...) {
    failure cause = current_failure(std::string{call.name()}, to_string(session_.self().node));
    if (!cause.actor) cause.actor = call.box->actor;
    return {0, reply_status::failed, started_ns, wall_clock_ns() - started_ns, failed_with(cause).content};
  }
}

void worker::exit_on(const exit_request& request, served_call& call) {
  if (is_forked()) exit_process(request.status);
  event_loop::guard held = session_.threads.lock();
  const object_id actor = call.box->actor;
  if (actor && request.status == 0)
    session_.objects.send(actor.at_owner(actor.manager()), actor_exited{actor});
  if (request.spares_worker) {
    // The calls that this one has made go on, and those behind it must not start.
    call.children.clear();
    return callee_.on({}, actor_ended{.id = actor, .killed = true});
  }
  add_to_crash_report(request.trace);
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

}  // namespace troupe::detail
