#include "core/calls/task_spec.hpp"

#include <algorithm>

#include "core/calls/submit_queue.hpp"

namespace troupe::detail {
namespace {

/// The spec for running a call again, which uses up a retry. For a stream, it produces the next item.
task_spec without_arguments(const pending_call& call) {
  task_spec how{{.function = call.function, .actor = call.actor, .tries = call.tries, .site = call.site},
                call.origin.job,
                call.origin.depth,
                std::string{call.label}};
  how.what.is_fused = call.is_fused;
  if (call.cache) how.what.cache = *call.cache;
  call.queue->describe(how.what);
  --how.what.tries.max_retries;
  if (const item_slots* const slots = call.items.get()) {
    how.first_item = slots->delivered;
    how.together = slots->together;
    how.items = slots->together ? static_cast<std::uint32_t>(slots->waiting.size()) : 1;
  }
  return how;
}

object_id id_if_any(const object& held) {
  return held ? held->id : object_id{};
}

}  // namespace

std::optional<value> orphan_spec_for(const future_state& pending) {
  const pending_call* const call = pending.producer;
  // To a durable actor, the same call from another caller would be a new one.
  if (!call || call->tries.max_retries <= 0 || call->queue->is_durable) return std::nullopt;
  orphan written{without_arguments(*call), call->result->id};
  written.how.what.arguments = call->arguments;
  if (call->items) {
    const auto& parts = call->items->waiting;
    written.part =
        static_cast<std::uint32_t>(std::ranges::find(parts, &pending, &object::get) - parts.begin());
  }
  return pack(written);
}

void record_lineage(object_table& objects, const pending_call& call, std::span<value> results) {
  const auto is_stored = [](const value& each) { return each.blob != nullptr; };
  if (std::ranges::none_of(results, is_stored) || call.actor || call.tries.max_retries <= 0) return;

  const endpoint runner = objects.out().local(port::runner);
  const object lineage = objects.create_managed(runner);
  lineage_recorded record{lineage->id, without_arguments(call)};
  record.how.what.group = nullptr;
  record.how.what.tries.deadline_ns = 0;
  for (const argument& each : call.arguments) {
    const value& given = value_of(each);
    weak_value& kept = record.arguments.emplace_back(weak_value{given.blob ? buffer{} : given.bytes,
                                                                given.size, id_if_any(given.blob),
                                                                id_if_any(given.lineage), given.part});
    for (const object& inner : given.refs) kept.refs.push_back(inner->id);
  }
  objects.send(runner, record);

  for (std::uint32_t part = 0; part < results.size(); ++part) {
    if (!results[part].blob) continue;
    results[part].lineage = lineage;
    results[part].part = part;
  }
}

}  // namespace troupe::detail
