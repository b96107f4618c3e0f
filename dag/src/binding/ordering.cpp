// Ordering edges, which pass no value. They are added after binding, so may lead to a node bound later.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "binding/bound.hpp"
#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail::dag {
namespace {

std::mutex ordering_mutex;
std::atomic<std::uint64_t> generation = 0;
/// While this is false, the binding order is topological, and no edge can close a cycle.
bool has_backward_edges = false;

/// `root` and the nodes that it depends on, in binding order.
std::vector<reached_node> gather(const bound& root) {
  std::vector<reached_node> reached{{&root}};
  std::unordered_set<const bound*> seen{&root};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const bound& node = *reached[next].node;
    std::vector<bound::link> links = node.links;
    for (const bound_ptr& each : node.waits_for)
      links.push_back({each, {.role = edge_role::after, .position = wire::no_argument}});
    for (auto [each, end] = root.previous_calls.equal_range(&node); each != end; ++each)
      links.push_back({each->second, {.role = edge_role::previous_call, .position = wire::no_argument}});
    for (const bound::link& each : links) {
      if (seen.insert(each.source.get()).second) reached.push_back({each.source.get()});
    }
    reached[next].links = std::move(links);
  }
  std::ranges::sort(reached, {}, [](const reached_node& each) { return each.node->order; });
  return reached;
}

/// Identifies the actor that runs this call in order with its other calls, or returns null.
const void* actor_running(const bound& node) {
  if (node.kind != vertex_kind::method || node.stands_for) return nullptr;
  if (node.payload->what.actor) return node.payload->what.actor.get();
  const bound& callee = *node.links.front().source;
  return callee.kind == vertex_kind::actor ? &callee : nullptr;
}

/// Kahn's algorithm, which takes the node that was bound first whenever it has a choice.
std::vector<reached_node> sort_topologically(std::vector<reached_node> reached) {
  std::unordered_map<const bound*, std::size_t> index_of;
  for (const reached_node& each : reached) index_of.emplace(each.node, index_of.size());
  std::vector<std::vector<std::size_t>> followers(reached.size());
  std::vector<std::size_t> missing(reached.size());
  std::unordered_map<const void*, std::size_t> last_call;
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t index = 0; index < reached.size(); ++index) {
    const auto follow = [&](std::size_t earlier) {
      followers[earlier].push_back(index);
      ++missing[index];
    };
    for (const bound::link& each : reached[index].links) follow(index_of.at(each.source.get()));
    if (const void* const actor = actor_running(*reached[index].node)) {
      if (const auto [last, is_first] = last_call.emplace(actor, index); !is_first)
        follow(std::exchange(last->second, index));
    }
    if (missing[index] == 0) ready.push(index);
  }

  std::vector<reached_node> sorted;
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(reached[next]));
    for (const std::size_t each : followers[next]) {
      if (--missing[each] == 0) ready.push(each);
    }
  }
  if (sorted.size() == reached.size()) return sorted;
  const auto stuck = std::ranges::find_if(missing, [](std::size_t count) { return count > 0; });
  throw input_error{fmt::format(
      "{} could never run: the calls on one actor run in the order bound, and `after` asks for another order",
      reached[stuck - missing.begin()].node->name().text)};
}

}  // namespace

std::vector<reached_node> reached_from(const bound& root) {
  const std::scoped_lock lock{ordering_mutex};
  std::vector<reached_node> reached = gather(root);
  for (const reached_node& each : reached) each.node->is_in_a_graph = true;
  return has_backward_edges ? sort_topologically(std::move(reached)) : reached;
}

bool is_ordered(const bound& node) {
  const std::scoped_lock lock{ordering_mutex};
  return !node.waits_for.empty();
}

std::uint64_t graphs_generation() {
  return generation;
}

std::shared_ptr<const input_list> inputs_of(const bound& root) {
  std::shared_ptr<const input_list> found;
  for (const auto& [node, links] : reached_from(root)) {
    if (found && node->inputs && node->inputs != found) {
      throw input_error{fmt::format(
          "{} depends on two calls of inputs(); declare all the inputs of a DAG in one", root.name().text)};
    }
    if (node->inputs) found = node->inputs;
  }
  return found;
}

void order_after(const bound_ptr& node, const bound_ptr& earlier) {
  for (const bound_ptr& each : {node, earlier}) {
    if (!is_call(each->kind) || each->stands_for)
      throw input_error{fmt::format("`after` orders bound calls, and {} is not one", each->name().text)};
  }
  const std::scoped_lock lock{ordering_mutex};
  if (std::ranges::count(node->waits_for, earlier) > 0) return;
  const bool is_backward = earlier->order >= node->order;
  if ((is_backward || has_backward_edges) &&
      std::ranges::count(gather(*earlier), node.get(), &reached_node::node) > 0) {
    throw input_error{
        fmt::format("{} cannot run after {}, which depends on it", node->name().text, earlier->name().text)};
  }
  has_backward_edges |= is_backward;
  node->waits_for.push_back(earlier);
  if (node->is_in_a_graph) ++generation;
}

void set_previous_calls(const bound_ptr& root, const std::vector<std::pair<bound_ptr, bound_ptr>>& pairs) {
  std::multimap<const bound*, bound_ptr> calls;
  for (const auto& [later, earlier] : pairs) calls.emplace(later.get(), earlier);
  {
    const std::scoped_lock lock{ordering_mutex};
    if (calls == root->previous_calls) return;
    root->previous_calls.swap(calls);
  }
  root->forget_programs();
}

}  // namespace troupe::detail::dag
