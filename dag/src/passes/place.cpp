// The scheduler sends a task to its largest argument. That fails if the reader of a heavy result cannot move,
// or reads several heavy results, so this pass sends the producers to their reader instead.

#include <algorithm>

#include "binding/work.hpp"
#include "passes/passes.hpp"

namespace troupe::detail::dag {
namespace {

bool is_heavy(const vertex& call) {
  return call.kind == vertex_kind::task && work_of(call).has_heavy_result;
}

bool has_place(const demand& needs) {
  return !needs.node.empty() || !needs.near.empty() || needs.spread;
}

/// Null for a live actor's method, and for a task.
const actor_spec* actor_of(const graph& whole, const vertex& call) {
  const bool has_callee = !call.inputs.empty() && call.inputs.front().role == edge_role::callee;
  const work& job = work_of(has_callee ? whole.vertices[call.inputs.front().from] : call);
  return job.own_actor ? &job.own_actor->spec() : nullptr;
}

/// Whether the producers of this call's heavy arguments should run on the call's node.
bool attracts(const graph& whole, const vertex& call) {
  if (call.kind != vertex_kind::task) return is_call(call.kind);
  const demand& needs = work_of(call).what.needs;
  const auto heavy_inputs = std::ranges::count_if(call.inputs, [&](const edge& input) {
    return !only_orders(input.role) && is_heavy(whole.vertices[input.from]);
  });
  return !needs.spread && (has_place(needs) || !needs.resources.empty() || heavy_inputs > 1);
}

/// For each task with a heavy result, why it must stay where the scheduler puts it, or empty if it can move.
std::vector<std::string_view> find_ties(const graph& whole) {
  std::vector<std::string_view> ties(whole.vertices.size());
  for (std::size_t index = 0; index < ties.size(); ++index) {
    const vertex& next = whole.vertices[index];
    if (!is_heavy(next)) continue;
    const call& what = work_of(next).what;
    if (has_place(what.needs)) {
      ties[index] = "has a placement of its own";
    } else if (std::ranges::any_of(what.arguments,
                                   [](const argument& each) { return each.awaited != nullptr; }) ||
               std::ranges::any_of(next.inputs,
                                   [&](const edge& input) { return !ties[input.from].empty(); })) {
      ties[index] = "follows an argument that lies elsewhere";
    }
  }
  return ties;
}

void send_to(vertex& task, const graph& whole, const vertex& leader) {
  const actor_spec* const actor = actor_of(whole, leader);
  const demand& needs = actor ? actor->needs : work_of(leader).what.needs;
  work job = work_of(task);
  job.what.needs.near = needs.node.empty() ? needs.near : needs.node;
  if (job.what.needs.near.empty()) job.follows = leader.name;
  task.placement = "beside " + leader.name;
  set_work(task, std::move(job));
}

}  // namespace

std::optional<graph> place(const graph& before, near_misses& missed) {
  const std::vector<std::vector<vertex_index>> readers = readers_in(before);
  const std::vector<std::string_view> ties = find_ties(before);
  std::vector<std::optional<vertex_index>> leaders(readers.size());  // The call that each vertex runs beside.
  std::optional<graph> after;
  for (auto index = static_cast<vertex_index>(readers.size()); index-- > 0;) {
    const vertex& next = before.vertices[index];
    if (attracts(before, next)) leaders[index] = index;
    if (!is_heavy(next)) continue;

    std::optional<vertex_index> leader;
    std::string_view reason = ties[index];
    for (const vertex_index reader : readers[index]) {
      if (leader && leaders[reader] && leader != leaders[reader]) reason = "is read in several places";
      if (!leader) leader = leaders[reader];
    }
    if (!leader) continue;
    const actor_spec* const actor = actor_of(before, before.vertices[*leader]);
    if (actor && actor->replicas_max() > 1) reason = "is read by any of several replicas";
    if (!reason.empty()) {
      missed.push_back(not_done("placed", next, reason));
      continue;
    }
    if (!after) after = before;
    send_to(after->vertices[index], before, before.vertices[*leader]);
    leaders[index] = leader;
  }
  std::ranges::reverse(missed);
  return after;
}

}  // namespace troupe::detail::dag
