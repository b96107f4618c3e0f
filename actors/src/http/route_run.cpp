#include "http/route_run.hpp"

#include <algorithm>

#include "http/signatures.hpp"

namespace troupe::detail {
namespace {

/// How far a generator may be ahead of its client.
constexpr std::size_t items_ahead = 16;

}  // namespace

route_run::route_run(session& process, const job_terms& job, const route_spec& route,
                     std::vector<argument> inputs, std::shared_ptr<listener> on_resolved)
    : process_{process}, on_resolved_{std::move(on_resolved)} {
  const std::vector<step>& steps = route.steps.steps;
  process_.with_objects([&](object_table& objects) {
    std::vector<argument>& slots = inputs;
    for (const step& each : steps) {
      std::unique_ptr<item_flow> items;
      if (&each == &steps.back() && streams(route.signature)) {
        while (later_items_.size() < items_ahead) later_items_.push_back(objects.create());
        items = std::make_unique<item_flow>(item_flow{later_items_});
      }
      results_.push_back(
          process_.calls().submit(each.wired(slots), {process_.self(), job}, each.label, std::move(items)));
      slots.push_back({.awaited = results_.back()});
    }
    for (auto output = route.steps.outputs.begin(); const object& fixed : route.fixed_outputs) {
      const argument source = fixed ? argument{.awaited = fixed} : slots[*output++];
      awaited_.push_back(source.awaited ? source.awaited : objects.create({source.constant}));
    }
    listen();
  });
}

route_run::~route_run() {
  if (std::ranges::all_of(results_, &cell::is_resolved)) return;
  const pump::guard held = process_.threads().lock();
  for (const object& each : results_) process_.calls().cancel(each);
  process_.threads().touch();
}

void route_run::listen() {
  if (!later_items_.empty()) {
    awaited_ = {std::move(later_items_.front())};
    later_items_.pop_front();
  }
  for (const object& each : awaited_) {
    if (!each->is_resolved()) process_.calls().objects().listen(each, on_resolved_);
  }
}

bool route_run::is_ready() const {
  return std::ranges::all_of(awaited_, &cell::is_resolved);
}

bool route_run::has_stream_ended() const {
  const outcome& next = awaited_.front()->result;
  return next.failed && failure_in(next.content).kind == failure_kind::past_end;
}

std::string route_run::failed_part(const route_spec& route) const {
  const auto failed = std::ranges::find_if(results_, has_failed);
  if (failed == results_.end()) return {};
  const object& called = route.steps.steps[static_cast<std::size_t>(failed - results_.begin())].what.actor;
  // The step may only have passed on the error of a deployment that it called.
  for (const object_id& id :
       {failure_in((*failed)->result.content).actor, called ? called->id : object_id{}}) {
    const auto part =
        std::ranges::find(route.parts, id, [](const route_part& each) { return each.held->id; });
    if (part != route.parts.end()) return part->name;
  }
  return {};
}

std::vector<traced_step> route_run::steps(const route_spec& route) const {
  std::vector<traced_step> all;
  for (std::size_t index = 0; const step& each : route.steps.steps) {
    const cell& result = *results_[index++];
    const auto part = std::ranges::find(route.parts, each.what.actor, &route_part::held);
    traced_step& made =
        all.emplace_back(traced_step{each.label, part == route.parts.end() ? "" : part->name});
    if (!result.is_resolved() || result.run.started_ns == 0) continue;
    const auto& [fetch_us, queued_us, batched_us, travel_us] = result.run.phases;
    made.worker = {result.run.node, result.run.worker_index};
    made.queue = 1us * queued_us;
    made.batch = 1us * batched_us;
    made.transfer = 1us * travel_us + 1us * fetch_us;
    made.run = std::chrono::nanoseconds{result.run.duration_ns} - 1us * fetch_us;
  }
  return all;
}

void route_run::next_item() {
  process_.with_objects([&](object_table& objects) {
    process_.calls().allow_items(results_.back(), {&later_items_.emplace_back(objects.create()), 1});
    listen();
  });
}

}  // namespace troupe::detail
