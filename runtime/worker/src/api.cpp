// The untyped core's free functions. Each forwards to the process's session.

#include <fmt/format.h>

#include "base/fork.hpp"

#include "base/values/blobs.hpp"
#include "in_process.hpp"
#include "protocol/messages/store.hpp"
#include "session.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/job.hpp"
#include "worker/cache_client.hpp"

namespace troupe::detail {
namespace {

constexpr auto loading_time_min = 1s;
constexpr std::int64_t recorded_loading_ns_min = 1'000'000;

struct session_slot {
  std::mutex mutex;
  std::shared_ptr<session> active;
};

/// Never destroyed, so that a program may call `exit` while its threads use the cluster.
session_slot& slot() {
  static auto* const only = new session_slot;
  return *only;
}

}  // namespace

std::shared_ptr<session> current_session_if_any() {
  if (is_forked()) return nullptr;
  if (auto own = session_of_worker_thread()) return own;
  const std::lock_guard lock{slot().mutex};
  return slot().active;
}

std::shared_ptr<session> current_session() {
  if (auto active = current_session_if_any()) return active;
  refuse_if_forked();
  throw input_error{
      "there is no cluster: begin main with `auto cluster = troupe::init(argc, argv);` and keep `cluster` "
      "for as long as tasks, refs and handles are in use"};
}

std::shared_ptr<service_client> current_process() {
  return current_session();
}

void set_current_session(std::shared_ptr<session> active) {
  const std::lock_guard lock{slot().mutex};
  is_in_job = active != nullptr;
  slot().active.swap(active);
}

std::uint64_t session_id() {
  const auto active = current_session_if_any();
  return active ? active->self().packed() : 0;
}

object submit(call&& what) {
  return what.cache.empty() ? current_session()->client.submit(std::move(what))
                            : submit_cached(std::move(what));
}

object submit_shared(call&& what) {
  const auto restore = [](served_call* running) { this_call = running; };
  const std::unique_ptr<served_call, decltype(restore)> set_aside{std::exchange(this_call, nullptr), restore};
  return submit(std::move(what));
}

object forwarded(const object& source) {
  return current_session()->with_objects([&](object_table& objects) {
    object copy = objects.create();
    copy->made_by = source->made_by;
    objects.listen(source, [&objects, copy](const object& done) { objects.resolve(copy, done->result); });
    return copy;
  });
}

object new_signal() {
  return current_session()->objects.create();
}

std::vector<object> submit_split(call what, std::uint32_t parts) {
  const auto active = current_session();
  std::vector<object> results(parts);
  for (object& each : results) each = active->objects.create();
  active->client.submit(std::move(what), std::make_unique<item_slots>(item_slots{
                                             .waiting = {results.begin(), results.end()}, .together = true}));
  return results;
}

object put_value(value encoded, std::optional<call_site> site) {
  return current_session()->blobs.put(std::move(encoded), site);
}

value get_value(const object& wanted, timeout limit) {
  const deadline until = deadline_after(limit);
  if (wanted->is_resolved() || current_session()->waits.await(wanted, until)) {
    const value& content = content_of(*wanted);
    if (!content.blob) return content;
    // A value that is ready gets some time to load even if the deadline has passed.
    const deadline loaded_by = until == never ? never : std::max(until, steady::now() + loading_time_min);
    const auto active = current_session();
    const std::int64_t started_ns = wall_clock_ns();
    if (auto loaded = active->blobs.load_blob(content, loaded_by)) {
      if (wall_clock_ns() - started_ns > recorded_loading_ns_min)
        active->reports.with_events([&](event_log&) { active->reports.on_waited(nullptr, started_ns); });
      return std::move(*loaded);
    }
  }
  throw timeout_error{
      fmt::format("the result was not ready within {:g} s", std::chrono::duration<double>{*limit}.count())};
}

value get_for_user(const object& wanted, timeout limit) try {
  return get_value(wanted, limit);
} catch (const error&) {
  rethrow_for_user();
}

void await_values(std::size_t count, function_ref<const object&(std::size_t)> object_at, timeout limit) {
  std::size_t next = 0;
  const auto is_here = [](const object& each) {
    return !is_stored_elsewhere(each->result.content, each->holder.node);
  };
  while (next < count && has_value(object_at(next)) && (count == 1 || is_here(object_at(next)))) ++next;
  if (next < count && !has_failed(object_at(next)))
    next = current_session()->waits.await_all(next, count, object_at, deadline_after(limit));

  std::size_t late = 0;
  for (; next < count; ++next) {
    if (const future_state& each = *object_at(next); each.is_resolved()) {
      content_of(each);
    } else {
      ++late;
    }
  }
  if (late == 0) return;
  throw timeout_error{fmt::format("{} of {} results were not ready within {:g} s", late, count,
                                  std::chrono::duration<double>{*limit}.count())};
}

namespace {

std::vector<std::size_t> first_ready(std::size_t size, function_ref<const object&(std::size_t)> object_at,
                                     std::size_t count) {
  if (count > size) throw input_error{fmt::format("cannot wait for {} of {} refs", count, size)};
  std::vector<std::size_t> ready;
  for (std::size_t i = 0; i < size && ready.size() < count; ++i) {
    if (object_at(i)->is_resolved()) ready.push_back(i);
  }
  return ready;
}

}  // namespace

std::vector<std::size_t> wait_for(std::span<const object> objects, std::size_t count, timeout limit) {
  const auto object_at = [&](std::size_t index) -> const object& { return objects[index]; };
  if (auto ready = first_ready(objects.size(), object_at, count); ready.size() == count) return ready;
  current_session()->waits.await_some(objects, count, deadline_after(limit));
  return first_ready(objects.size(), object_at, count);
}

std::vector<std::size_t> wait_for(std::size_t size, function_ref<const object&(std::size_t)> object_at,
                                  std::size_t count, timeout limit) {
  if (auto ready = first_ready(size, object_at, count); ready.size() == count) return ready;
  std::vector<object> objects(size);
  for (std::size_t i = 0; i < size; ++i) objects[i] = object_at(i);
  return wait_for(objects, count, limit);
}

void when_ready(const object& wanted, std::function<void()> callback) {
  const auto active = current_session();
  active->client.when_ready(wanted, std::move(callback), active);
}

void when_loaded(const object& wanted, std::function<void()> callback) {
  const auto active = current_session();
  active->client.when_ready(wanted, std::move(callback), active, &active->blobs);
}

void read_in_background() {
  const auto active = current_session();
  const event_loop::guard held = active->threads.lock();
  active->threads.hand_over();
}

void set_interruption_check(void (*check)()) {
  interruption_check = check;
}

void cancel_call(const object& result, cancel_terms terms) {
  if (!result->is_resolved()) current_session()->client.cancel(result, terms);
}

bool has_value(const object& result) {
  return result->is_resolved() && !result->result.failed;
}

bool has_failed(const object& result) {
  return result->is_resolved() && result->result.failed;
}

bool is_loaded(const object& result) {
  return result->is_resolved() && !is_stored_elsewhere(result->result.content, result->holder.node);
}

call_timing timing_of(const object& result) {
  return timing_in(*result);
}

std::string id_of(const object& held) {
  return to_string(held->id);
}

object store_blob(std::size_t size, function_ref<void(std::byte*)> fill) {
  return current_session()->blobs.store_blob(size, fill);
}

store_usage local_store_usage() {
  const auto active = current_session();
  return active->ask<store_usage>(active->local(port::store), usage_wanted{});
}

value load_blob(const value& stored) {
  const fetch_timer timed;
  return *current_session()->blobs.load_blob(stored, never);
}

std::string this_application() {
  const auto active = current_session();
  const event_loop::guard held = active->enter();
  return active->role ? active->role->served().application() : "";
}

bool keeps_records() {
  return current_session()->reports.keeps_records();
}

void record_in_job(const std::string& key, object record) {
  current_session()->reports.record(key, std::move(record));
}

void record_once(const std::string& key, const value& record) {
  current_session()->reports.record_once(key, record);
}

execution_plan_ptr prepare(execution_plan steps, std::string record_key) {
  const auto active = current_session();
  active->require_own(steps);
  return std::make_shared<prepared_plan>(
      prepared_plan{active->self(), std::move(steps), std::move(record_key)});
}

value continue_with(const invocation& call, returned_graph graph) {
  if (call.continuation) return *call.continuation = std::move(graph), value{};
  const object result = graph.result
                            ? graph.result
                            : run(prepare({0, std::move(graph.steps), {graph.output}}), {}).outputs.front();
  wait_for({&result, 1}, 1);
  return content_of(*result);
}

plan_execution run(const execution_plan_ptr& prepared, std::vector<argument> inputs) {
  return current_session()->client.run(prepared, std::move(inputs));
}

}  // namespace troupe::detail
