// The untyped core's free functions, each of which finds the process's session and passes itself on.

#include <fmt/format.h>

#include "calls/runner.hpp"
#include "process/session.hpp"
#include "scheduling/messages.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/job.hpp"
#include "values/blobs.hpp"

namespace troupe::detail {
namespace {

/// The value of a prepared routine's object: how many inputs and outputs it has.
using routine_shape = std::pair<std::size_t, std::size_t>;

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
  const std::lock_guard lock{slot().mutex};
  return slot().active;
}

std::shared_ptr<session> current_session() {
  if (auto active = current_session_if_any()) return active;
  throw input_error{
      "there is no cluster: begin main with `auto cluster = troupe::init(argc, argv);` and keep `cluster` "
      "for "
      "as long as tasks, refs and handles are in use"};
}

void set_current_session(std::shared_ptr<session> active) {
  const std::lock_guard lock{slot().mutex};
  slot().active.swap(active);
}

std::uint64_t session_id() {
  const auto active = current_session_if_any();
  return active ? active->self().packed() : 0;
}

object submit(call what) {
  return current_session()->submit(std::move(what));
}

object put_value(value encoded) {
  return current_session()->put(std::move(encoded));
}

value get_value(const object& wanted, timeout limit) {
  if (!wanted->is_resolved() && !current_session()->await(wanted, deadline_after(limit))) {
    throw timeout_error{
        fmt::format("the result was not ready within {:g} s", std::chrono::duration<double>{*limit}.count())};
  }
  if (wanted->result.failed) throw_failure(failure_in(wanted->result.content));
  return wanted->result.content;
}

std::vector<std::size_t> wait_for(std::span<const object> objects, std::size_t count, timeout limit) {
  if (count > objects.size())
    throw input_error{fmt::format("cannot wait for {} of {} refs", count, objects.size())};
  const auto find_ready = [&] {
    std::vector<std::size_t> ready;
    for (std::size_t i = 0; i < objects.size() && ready.size() < count; ++i) {
      if (objects[i]->is_resolved()) ready.push_back(i);
    }
    return ready;
  };
  if (auto ready = find_ready(); ready.size() == count) return ready;
  current_session()->await_some(objects, count, deadline_after(limit));
  return find_ready();
}

void cancel_call(const object& result) {
  if (!result->is_resolved()) current_session()->cancel(result);
}

call_timing timing_of(const object& result) {
  return timing_in(*result);
}

std::string id_of(const object& held) {
  return to_string(held->id);
}

object store_blob(std::size_t size, function_ref<void(std::byte*)> fill) {
  return current_session()->store_blob(size, fill);
}

buffer load_blob(const object& blob, std::uint64_t size) {
  return current_session()->load_blob(blob, size);
}

void record_in_job(const std::string& key, object record) {
  current_session()->record(key, std::move(record));
}

object prepare(routine steps) {
  const auto active = current_session();
  for (std::size_t slots = steps.inputs; const step& each : steps.steps) {
    active->require_own(each.what.actor);
    active->require_own(each.what.arguments);
    for (const auto& [position, slot] : each.wires) {
      invariant(position < each.what.arguments.size() && slot < slots,
                "a wire joins an argument to an earlier slot");
    }
    ++slots;
  }
  const endpoint runner = active->local(port::runner);
  return active->with_objects([&](object_table& objects) {
    object prepared = objects.create_kept(runner);
    objects.resolve(prepared, {pack(routine_shape{steps.inputs, steps.outputs.size()})});
    objects.send(runner, routine_prepared{prepared->id, active->job(), std::move(steps)});
    return prepared;
  });
}

routine_run run(const object& prepared, std::vector<argument> inputs) {
  const auto active = current_session();
  active->require_own(prepared);
  active->require_own(inputs);
  const auto shape = decode<routine_shape>(prepared->result.content);
  invariant(inputs.size() == shape.first, "a routine gets all its inputs");
  const endpoint runner = active->local(port::runner);
  return active->with_objects([&](object_table& objects) {
    routine_run started{{}, objects.expect(runner)};
    routine_started message{prepared->id, active->depth(), std::move(inputs), {}, started.timings->id};
    for (std::size_t i = 0; i < shape.second; ++i) {
      message.outputs.push_back(started.outputs.emplace_back(objects.expect(runner))->id);
    }
    objects.send(runner, message);
    return started;
  });
}

}  // namespace troupe::detail

namespace troupe {

std::vector<node_info> nodes() {
  using namespace detail;
  const auto active = current_session();
  std::vector<node_info> living;
  for (const member& each :
       active->ask<std::vector<member>>(active->local(port::scheduler), members_wanted{})) {
    living.push_back({to_string(each.id), each.address, each.head, each.cpus, each.resources});
  }
  return living;
}

std::string this_node() {
  return to_string(detail::current_session()->self().node);
}

}  // namespace troupe
