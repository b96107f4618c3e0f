#include "protocol/messages/groups.hpp"

#include <xxhash.h>

#include <algorithm>

namespace troupe::detail {
namespace {

/// An id's bits above these depend on the function's name alone.
constexpr int place_bits = 40;
constexpr std::uint64_t place_mask = (std::uint64_t{1} << place_bits) - 1;

constexpr std::size_t slowest_kept = 5;
constexpr std::size_t failed_kept = 3;

std::uint64_t hash_of_text(std::string_view text, std::uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

}  // namespace

const char* name_of(event_kind kind) {
  return std::array{"task", "method", "span", "actor", "deployment", "put", "wait", "worker start"}.at(
      static_cast<std::size_t>(kind));
}

const char* name_of(call_state state) {
  return std::array{"succeeded", "failed", "cancelled", "not_run", "waiting", "running", "interrupted"}.at(
      static_cast<std::size_t>(state));
}

group_id group_of(event_kind kind, std::string_view name, std::string_view site, std::string_view scope) {
  const std::uint64_t named = hash_of_text(name, static_cast<std::uint64_t>(kind));
  return group_id{(named & ~place_mask) | (hash_of_text(scope, hash_of_text(site, named)) & place_mask)};
}

group_id within(group_id group, group_id parent) {
  const std::uint64_t function = static_cast<std::uint64_t>(parent) >> place_bits;
  return group_id{static_cast<std::uint64_t>(group) ^ (function * 0x9E3779B97F4A7C15 & place_mask)};
}

void group_totals::add(const group_totals& more) {
  if (name.empty())
    std::tie(kind, name, site, scope, cpus) =
        std::tie(more.kind, more.name, more.site, more.scope, more.cpus);
  using totals = group_totals;
  for (const auto count :
       {&totals::submitted, &totals::succeeded, &totals::failed, &totals::cancelled, &totals::not_run,
        &totals::interrupted, &totals::retries, &totals::run_ns, &totals::waited_ns, &totals::queued_ns})
    this->*count += more.*count;
  result_bytes += more.result_bytes;
  first_ns = std::min(first_ns, more.first_ns);
  durations.add(more.durations);
  for (const node_id node : more.nodes) add_node(node);
  for (const group_edge& each : more.edges) {
    group_edge& sum = edge_from(each.from, each.role);
    sum.count += each.count;
    sum.bytes += each.bytes;
  }
  notable.insert(notable.end(), more.notable.begin(), more.notable.end());
  trim_notable();
}

void group_totals::add_run(const call_event& call) {
  retries += std::max<std::int64_t>(call.attempts, 1) - 1;
  if (call.started_ns == 0) return;
  run_ns += call.run_ns() + call.retried_ns;
  waited_ns += call.waited_ns;
  queued_ns += call.queued_ns();
  result_bytes += call.result_bytes;
  durations.add(call.work_ns());
  if (nodes.size() != 1 || nodes.front() != call.worker.node) add_node(call.worker.node);
}

void group_totals::add_node(node_id node) {
  const auto place = std::ranges::lower_bound(nodes, node);
  if (place == nodes.end() || *place != node) nodes.insert(place, node);
}

group_edge& group_totals::edge_from(group_id from, link_role role) {
  if (!edges.empty() && edges.back().from == from && edges.back().role == role) return edges.back();
  const auto ends_of = [](const group_edge& each) { return std::pair{each.from, each.role}; };
  const auto place = std::ranges::lower_bound(edges, std::pair{from, role}, {}, ends_of);
  if (place != edges.end() && ends_of(*place) == std::pair{from, role}) return *place;
  if (edges.size() >= groups_max && from != other_groups) return edge_from(other_groups, role);
  return *edges.insert(place, {from, role});
}

std::int64_t group_totals::trim_notable() {
  if (notable.size() <= slowest_kept) return -1;
  // Each step moves its choice to the front of those that are left, unless an earlier step has chosen it.
  std::ranges::stable_sort(notable, std::greater{}, &call_event::work_ns);
  auto rest = notable.begin() + slowest_kept;
  const auto choose = [&](auto found) {
    if (found >= rest) std::iter_swap(found, rest++);
  };
  choose(std::ranges::min_element(notable, {}, &call_event::ended_ns));
  choose(std::ranges::max_element(notable, {}, &call_event::ended_ns));
  std::ranges::stable_sort(rest, notable.end(), {}, &call_event::ended_ns);
  std::size_t failures = 0;
  for (auto each = rest; each != notable.end(); ++each) {
    if (each->state == call_state::failed && failures++ < failed_kept) choose(each);
  }
  notable.erase(rest, notable.end());
  return notable[slowest_kept - 1].work_ns();
}

group_totals totals_of_others() {
  return {.id = other_groups, .name = "(others)"};
}

void group_table::add(const group_totals& more) {
  const bool has_room = groups_.size() < groups_max || more.is_always_kept() || positions_.contains(more.id);
  const auto [position, is_new] = positions_.try_emplace(has_room ? more.id : other_groups, groups_.size());
  if (is_new) groups_.push_back(has_room ? group_totals{more.id} : totals_of_others());
  groups_[position->second].add(more);
}

}  // namespace troupe::detail
