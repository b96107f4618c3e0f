#include "services/scheduling/cluster_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "troupe/detail/random.hpp"

namespace troupe::detail {
namespace {

bool is_allowed(const member& node, const demand& needs) {
  return needs.node.empty() || needs.node == to_string(node.id);
}

bool is_suitable(const member& node, const demand& needs) {
  return is_allowed(node, needs) && (!node.is_draining || !needs.node.empty()) &&
         resource_set{node.cpus, node.resources}.covers(resource_set{needs});
}

}  // namespace

node_info describe(const member& node) {
  node_info info{to_string(node.id), node.address, node.head, node.cpus, 0, 0, node.resources};
  if (const auto gpus = info.resources.extract(gpu_resource)) info.gpus = gpus.mapped();
  if (const auto memory = info.resources.extract(memory_resource))
    info.memory_bytes = static_cast<std::int64_t>(memory.mapped());
  return info;
}

cluster_view::cluster_view(const member& self) : self_{self.id}, members_{self} {}

void cluster_view::update(members_changed news) {
  for (const node_id each : news.absent) remove(each);
  // A newcomer drops its own entry and takes the member list's order, so that all nodes agree on the order.
  if (members_.size() == 1 && std::ranges::count(news.present, self_, &member::id) > 0) members_.clear();
  const auto known = std::ssize(members_);
  for (member& each : news.present) {
    const auto found = std::ranges::find(members_.begin(), members_.begin() + known, each.id, &member::id);
    (found == members_.begin() + known ? members_.emplace_back() : *found) = std::move(each);
  }
  if (const auto head = std::ranges::find_if(members_, &member::head); head != members_.end())
    std::rotate(members_.begin(), head, head + 1);
  plan_rounds();
}

void cluster_view::plan_rounds() {
  // Each node starts at itself and has a stride of its own. Were all to walk the list in order, nested work
  // would pile up on its parent's neighbours, and requests would file past the same full nodes.
  const auto self = std::ranges::find(members_, self_, &member::id);
  spread_cursor_ = try_cursor_ = static_cast<std::size_t>(self - members_.begin());
  stride_ = 1 + random_stream{spread_cursor_}.below(members_.size());
  while (std::gcd(stride_, members_.size()) != 1) ++stride_;
}

bool cluster_view::is_draining() const {
  return std::ranges::find(members_, self_, &member::id)->is_draining;
}

void cluster_view::remove(node_id node) {
  if (node != self_ && std::erase_if(members_, [&](const member& each) { return each.id == node; }) > 0)
    plan_rounds();
}

bool cluster_view::suits(node_id node, const demand& needs) const {
  const auto found = std::ranges::find(members_, node, &member::id);
  return found != members_.end() && is_suitable(*found, needs);
}

bool cluster_view::awaits_node(const demand& needs) const {
  const std::optional<resource_set>& growth = members_.front().growth;
  return needs.node.empty() && (needs.waits_for_nodes || (growth && growth->covers(resource_set{needs})));
}

std::optional<node_id> cluster_view::next_to_spread(const demand& needs) {
  if (needs.cpus == 0) {
    // A node without CPUs is meant to stay free of work, so prefer nodes that have CPUs.
    demand on_a_cpu = needs;
    on_a_cpu.cpus = 1.0 / units_per_one;
    if (const auto node = next_to_spread(on_a_cpu)) return node;
  }
  std::optional<node_id> best = next_suitable(spread_cursor_, needs, false);
  const auto siblings_on = [&](node_id node) { return std::ranges::count(needs.siblings, to_string(node)); };
  if (!best || needs.siblings.empty()) return best;
  for (std::size_t cursor = spread_cursor_, left = members_.size(); left > 0; --left) {
    const node_id next = *next_suitable(cursor, needs, false);
    if (siblings_on(next) >= siblings_on(*best)) continue;
    best = next;
    spread_cursor_ = cursor;
  }
  return best;
}

std::optional<node_id> cluster_view::next_to_try(const demand& needs) {
  return next_suitable(try_cursor_, needs, true);
}

std::optional<node_id> cluster_view::next_after(node_id tried, const demand& needs) const {
  const auto place =
      static_cast<std::size_t>(std::ranges::find(members_, tried, &member::id) - members_.begin());
  std::size_t cursor = (place + stride_) % members_.size();
  return next_suitable(cursor, needs, true);
}

std::optional<node_id> cluster_view::preferred(const demand& needs) const {
  for (const member& each : members_) {
    if (to_string(each.id) == needs.near && is_suitable(each, needs)) return each.id;
  }
  return std::nullopt;
}

std::optional<node_id> cluster_view::next_suitable(std::size_t& cursor, const demand& needs,
                                                   bool skip_self) const {
  for (std::size_t looked = 0; looked < members_.size(); ++looked) {
    const member& node = members_[std::exchange(cursor, (cursor + stride_) % members_.size())];
    if (!(skip_self && node.id == self_) && is_suitable(node, needs)) return node.id;
  }
  return std::nullopt;
}

failure cluster_view::unschedulable(const std::string& label, const demand& needs) const {
  const auto because = [&](const std::string& why) {
    return failure{failure_kind::unschedulable, fmt::format("{} cannot be scheduled: {}", label, why)};
  };
  if (std::ranges::none_of(members_, [&](const member& each) { return is_allowed(each, needs); })) {
    return because(fmt::format("the cluster has no living node {}", needs.node));
  }
  resource_set most;
  for (const member& each : members_) {
    if (is_allowed(each, needs) && (!each.is_draining || !needs.node.empty()))
      most.widen({each.cpus, each.resources});
  }
  const resource_set wanted{needs};
  if (most.covers(wanted)) return because(fmt::format("no single node has {}", wanted.describe()));
  const std::string limit = needs.node.empty() ? "no node has more than" : "node " + needs.node + " has";
  return because(fmt::format("it needs {}, and {} {}", wanted.describe(), limit, most.describe(wanted)));
}

}  // namespace troupe::detail
