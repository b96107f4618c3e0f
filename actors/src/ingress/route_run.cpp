#include "ingress/route_run.hpp"

#include <algorithm>

#include "http/signatures.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t items_ahead = 16;

}  // namespace

route_run::route_run(loop_client& calls, const job_terms& job, const route_spec& route,
                     std::vector<argument> inputs, std::uint64_t affinity,
                     std::shared_ptr<listener> on_resolved)
    : calls_{calls}, on_resolved_{std::move(on_resolved)} {
  while (streams(route.signature) && later_items_.size() < items_ahead)
    later_items_.push_back(calls.new_item());
  plan_calls made = calls.submit(route.steps, std::move(inputs), job, later_items_, affinity);
  results_ = std::move(made.results);
  for (auto output = made.outputs.begin(); const object& fixed : route.fixed_outputs)
    awaited_.push_back(fixed ? fixed : *output++);
  listen();
}

route_run::~route_run() {
  if (!std::ranges::all_of(results_, &future_state::is_resolved)) calls_.cancel(results_);
}

void route_run::listen() {
  if (!later_items_.empty()) {
    awaited_ = {std::move(later_items_.front())};
    later_items_.pop_front();
  }
  calls_.listen(awaited_, on_resolved_);
}

bool route_run::is_ready() const {
  return std::ranges::all_of(awaited_, &future_state::is_resolved);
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
    const future_state& result = *results_[index++];
    const auto part = std::ranges::find(route.parts, each.what.actor, &route_part::held);
    traced_step& made =
        all.emplace_back(traced_step{each.label, part == route.parts.end() ? "" : part->name});
    if (!result.is_resolved() || result.run.started_ns == 0) continue;
    const call_phases& phases = result.run.phases;
    made.worker = {result.run.node, result.run.worker_index};
    made.queue = 1us * phases.queued_us;
    made.batch = 1us * phases.batched_us;
    made.transfer = 1us * phases.travel_us + 1us * phases.fetch_us;
    made.run = std::chrono::nanoseconds{result.run.duration_ns} - 1us * phases.fetch_us;
  }
  return all;
}

void route_run::next_item() {
  calls_.allow_item(results_.back(), later_items_.emplace_back(calls_.new_item()));
  listen();
}

}  // namespace troupe::detail
