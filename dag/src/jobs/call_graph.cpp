#include "jobs/call_graph.hpp"

#include <algorithm>
#include <unordered_set>

#include "jobs/critical_path.hpp"

namespace troupe::detail::dag {
namespace {

// These limit the calls that the viewer lists inside the groups.
constexpr std::size_t members_of_job_max = 10'000;
constexpr std::size_t members_of_group_max = 1000;
constexpr std::size_t member_inputs_max = 8;

vertex_kind vertex_kind_of(event_kind kind) {
  switch (kind) {
    case event_kind::method: return vertex_kind::method;
    case event_kind::actor: return vertex_kind::actor;
    case event_kind::deployment: return vertex_kind::deployment;
    case event_kind::put: return vertex_kind::put;
    default: return vertex_kind::task;
  }
}

edge_role edge_role_of(link_role role) {
  using enum edge_role;
  return std::array{argument, callee, after, nested, returned, started}.at(static_cast<std::size_t>(role));
}

void subtract(run_figures& rest, const run_figures& one) {
  for (const auto figure : {&run_figures::calls, &run_figures::duration_ns, &run_figures::retries,
                            &run_figures::failures, &run_figures::queued_ns, &run_figures::waited_ns})
    rest.*figure = std::max<std::int64_t>(rest.*figure - one.*figure, 0);
  rest.result_bytes -= std::min(rest.result_bytes, one.result_bytes);
  for (const auto& [state, count] : one.others) {
    rest.others[state] -= count;
    if (rest.others[state] <= 0) rest.others.erase(state);
  }
  rest.slowest_ns = 0;
  if (rest.failures == 0) rest.error.clear();
}

class call_graph_builder {
public:
  explicit call_graph_builder(const job_calls& calls, const job_groups* like = nullptr)
      : calls_{calls}, groups_{calls, like}, path_{calls, groups_} {
    for (const critical_path::stretch& each : path_.stretches) critical_.insert(each.call);
  }

  graph_record of_groups() && {
    std::unordered_map<const call_event*, std::vector<std::string>> inputs;
    for (const job_group& group : groups_.all()) {
      for (const call_event* const each : members_of(group)) inputs[each];
    }
    for (const call_link& each : calls_.links) {
      const auto named = inputs.find(calls_.call(each.to));
      const call_event* const from = calls_.call(each.from);
      if (named != inputs.end() && named->second.size() < member_inputs_max)
        named->second.push_back(to_string(from ? from->id : each.from));
    }
    for (const job_group& group : groups_.all()) {
      job_figures::of_vertex& added =
          figures_.vertices[add_rest(group, group.figures, group.totals->submitted)];
      added.is_critical = path_.running_by_group.contains(group.totals->id);
      for (const call_event* const each : members_of(group))
        added.members.push_back({to_string(each->id),
                                 {},
                                 groups_.figures_of(*each),
                                 std::move(inputs[each]),
                                 critical_.contains(each)});
    }
    add_remaining_edges();
    return finish([&](const call_event& call) { return rests_.at(groups_.find(call.group)); });
  }

  graph_record of_single_calls() && {
    for (const job_group& group : groups_.all()) {
      run_figures rest = group.figures;
      std::vector<const call_event*> in_order = group.kept;
      std::ranges::sort(in_order, {}, &call_event::id);
      for (const call_event* const each : in_order) subtract(rest, *run_[add_single(*each)]);
      if (const std::int64_t left = group.totals->submitted - std::ssize(group.kept); left > 0)
        add_rest(group, rest, left);
    }
    add_links(true);
    add_remaining_edges();
    return finish([&](const call_event& call) { return singles_.at(&call); });
  }

  graph_record of_path() && {
    for (const critical_path::stretch& each : path_.stretches) {
      if (!singles_.contains(each.call)) add_single(*each.call);
    }
    add_links(false);
    // The program, or an actor's order of calls, leads from one call to the next where no edge does.
    for (std::size_t next = 1; next < path_.stretches.size(); ++next) {
      const vertex_index from = singles_.at(path_.stretches[next - 1].call);
      const vertex_index to = singles_.at(path_.stretches[next].call);
      if (first_edge(from, to) == edges_.end()) edges_[{to, from, link_role::after}].count = 1;
    }
    return finish([&](const call_event& call) { return singles_.at(&call); });
  }

private:
  using edge_ends = std::tuple<vertex_index, vertex_index, link_role>;  ///< To, from, and the role.
  using edge_table = std::map<edge_ends, job_figures::of_edge>;

  /// The slowest, and after them those that have not succeeded.
  std::vector<const call_event*> members_of(const job_group& group) const {
    const std::size_t limit =
        std::clamp(members_of_job_max / groups_.all().size(), std::size_t{10}, members_of_group_max);
    std::vector<const call_event*> members;
    for (const call_event* const each : group.kept) {
      if (members.size() < (each->state == call_state::succeeded ? limit - limit / 5 : limit))
        members.push_back(each);
    }
    return members;
  }

  vertex_index add_vertex(const job_group& group, std::string name, run_figures ran,
                          job_figures::of_vertex more) {
    const group_totals& totals = *group.totals;
    whole_.vertices.push_back({.kind = vertex_kind_of(totals.kind),
                               .name = std::move(name),
                               .source = totals.site,
                               .function = group.function,
                               .group = static_cast<std::uint64_t>(totals.id),
                               .scope = totals.scope});
    run_.emplace_back(std::move(ran));
    figures_.vertices.push_back(std::move(more));
    return whole_.root = static_cast<vertex_index>(run_.size() - 1);
  }

  vertex_index add_rest(const job_group& group, run_figures ran, std::int64_t count) {
    return rests_[&group] = add_vertex(group, group.name, std::move(ran), {count});
  }

  vertex_index add_single(const call_event& call) {
    const job_group& group = *groups_.find(call.group);
    const vertex_index added = singles_[&call] =
        add_vertex(group, to_string(call.id), groups_.figures_of(call), {1, true, critical_.contains(&call)});
    // The group's name then selects its calls too.
    whole_.vertices[added].origins = {{group.name}};
    return added;
  }

  /// Stands for a call that is known only by its group.
  vertex_index any_of(const job_group& group) {
    if (const auto found = rests_.find(&group); found != rests_.end()) return found->second;
    if (group.kept.size() == 1) return singles_.at(group.kept.front());
    const vertex_index added = add_rest(group, {}, 0);
    whole_.vertices[added].detail = "which of its calls is not known";
    return added;
  }

  void add_link(const object_id& from_id, group_id from_group, const call_event& to, link_role role,
                bool has_rests) {
    const call_event* const from = calls_.call(from_id);
    const job_group* const source = groups_.find(from ? from->group : from_group);
    if (!source || !singles_.contains(&to) || (!has_rests && !singles_.contains(from))) return;
    const vertex_index tail = from ? singles_.at(from) : any_of(*source);
    job_figures::of_edge& sum =
        edges_.try_emplace({singles_.at(&to), tail, role}, job_figures::of_edge{0}).first->second;
    ++sum.count;
    // A part or an item is not the whole result.
    if (from && role == link_role::argument && from->id == from_id) sum.bytes += from->result_bytes;
    ++linked_[{groups_.find(to.group), source, role}];
  }

  void add_links(bool has_rests) {
    for (const call_link& each : calls_.links) {
      if (const call_event* const to = calls_.call(each.to))
        add_link(each.from, each.from_group, *to, each.role, has_rests);
    }
    for (const call_event& each : calls_.events) {
      if (each.id && each.parent) add_link(each.parent, {}, each, link_role::started, has_rests);
    }
  }

  /// Adds what the totals count beyond the links between single calls.
  void add_remaining_edges() {
    for (const job_group& group : groups_.all()) {
      for (const group_edge& each : group.totals->edges) {
        const job_group* const source = groups_.find(each.from);
        const std::int64_t left =
            source ? each.count - std::exchange(linked_[{&group, source, each.role}], 0) : 0;
        if (left <= 0) continue;
        job_figures::of_edge& sum =
            edges_.try_emplace({any_of(group), any_of(*source), each.role}, job_figures::of_edge{0})
                .first->second;
        sum.count += left;
        if (left == each.count) sum.bytes += each.bytes;
      }
    }
  }

  edge_table::iterator first_edge(vertex_index from, vertex_index to) {
    const auto found = edges_.lower_bound({to, from, {}});
    return found != edges_.end() && std::get<0>(found->first) == to && std::get<1>(found->first) == from
               ? found
               : edges_.end();
  }

  graph_record finish(function_ref<vertex_index(const call_event&)> vertex_of) {
    for (std::size_t next = 1; next < path_.stretches.size(); ++next) {
      const auto found =
          first_edge(vertex_of(*path_.stretches[next - 1].call), vertex_of(*path_.stretches[next].call));
      if (found != edges_.end()) found->second.is_critical = true;
    }
    for (const auto& [ends, sum] : edges_) {
      const auto& [to, from, role] = ends;
      whole_.vertices[to].inputs.push_back({.from = from, .role = edge_role_of(role)});
      figures_.edges.push_back(sum);
    }
    const job_activity& job = calls_.activity;
    whole_.title = title_of(job);
    figures_.elapsed_ns = job.until_ns - job.started_ns;
    return {.stages = {std::make_shared<graph>(std::move(whole_))},
            .run = std::move(run_),
            .job = std::move(figures_)};
  }

  const job_calls& calls_;
  const job_groups groups_;
  const critical_path path_;
  std::unordered_set<const call_event*> critical_;

  graph whole_;
  std::vector<std::optional<run_figures>> run_;
  job_figures figures_;
  std::unordered_map<const call_event*, vertex_index> singles_;
  std::unordered_map<const job_group*, vertex_index> rests_;
  edge_table edges_;
  std::map<std::tuple<const job_group*, const job_group*, link_role>, std::int64_t> linked_;
};

}  // namespace

graph_record graph_of_groups(const job_calls& calls, const job_calls* like) {
  const auto names = like ? std::make_unique<job_groups>(*like) : nullptr;
  return call_graph_builder{calls, names.get()}.of_groups();
}

graph_record graph_of_single_calls(const job_calls& calls) {
  return call_graph_builder{calls}.of_single_calls();
}

graph_record graph_of_path(const job_calls& calls) {
  return call_graph_builder{calls}.of_path();
}

}  // namespace troupe::detail::dag
