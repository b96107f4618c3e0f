#include "jobs/job_groups.hpp"

#include <algorithm>
#include <set>

namespace troupe::detail::dag {
namespace {

bool is_drawn(event_kind kind) {
  return kind != event_kind::span && kind != event_kind::wait && kind != event_kind::worker_start;
}

/// Leaves out the traceback.
std::string summary_of(const call_failure& failed) {
  constexpr std::size_t bytes_max = 300;
  return failed.message.substr(0, std::min(failed.message.find('\n'), bytes_max));
}

/// A deployment's handle in Python knows only its methods' own names.
std::string function_of(const group_totals& totals, const job_calls& calls) {
  if (totals.kind != event_kind::method || !totals.scope.empty() ||
      totals.name.find_first_of(".:") != std::string::npos)
    return totals.name;
  std::set<std::string_view> classes;
  for (const group_edge& each : totals.edges) {
    if (const group_totals* const actor = each.role == link_role::callee ? calls.group(each.from) : nullptr)
      classes.insert(actor->name);
  }
  return classes.size() == 1 && *classes.begin() != totals.name
             ? std::string{*classes.begin()} + '.' + totals.name
             : totals.name;
}

}  // namespace

void job_groups::name_groups(const job_groups* like) {
  // Lines order as numbers, so that an edit which moves them keeps the order.
  std::ranges::sort(groups_, {}, [](const job_group& each) {
    const group_totals& totals = *each.totals;
    return std::tuple{std::string_view{totals.scope}, totals.site.size(), std::string_view{totals.site},
                      totals.id};
  });
  // The other job's names come first, so that no new group takes one.
  graph named;
  std::map<std::string_view, std::set<std::string_view>> unmatched;  // Names, by function.
  for (const job_group& each : like ? std::span{like->groups_} : std::span<const job_group>{}) {
    named.vertices.push_back({.name = each.name});
    if (!calls_.group(each.totals->id)) unmatched[each.function].insert(each.name);
  }
  const std::size_t taken = named.vertices.size();
  for (const job_group& each : groups_) named.vertices.push_back({.name = each.function});
  number_repeated_names(named);
  for (std::size_t next = taken; job_group & each : groups_) {
    each.name = std::move(named.vertices[next++].name);
    // A group whose line has moved takes the place of one of the same function that is missing.
    std::set<std::string_view>& spare = unmatched[each.function];
    if (const job_group* const same = like ? like->find(each.totals->id) : nullptr;
        same && same->totals->id == each.totals->id) {
      each.name = same->name;
    } else if (!spare.empty()) {
      each.name = spare.extract(spare.begin()).value();
    }
  }
}

job_groups::job_groups(const job_calls& calls, const job_groups* like) : calls_{calls} {
  for (const group_totals& each : calls.activity.groups) {
    if (is_drawn(each.kind)) groups_.push_back({&each, function_of(each, calls)});
  }
  name_groups(like);
  std::ranges::stable_sort(groups_, {}, [](const job_group& each) { return each.totals->first_ns; });
  for (const job_group& each : groups_) positions_.emplace(each.totals->id, positions_.size());
  for (const call_event& each : calls.events) {
    if (const auto found = positions_.find(each.group); found != positions_.end())
      groups_[found->second].kept.push_back(&each);
  }
  for (job_group& each : groups_) measure(each);
  for (const call_failure& each : calls.activity.failures) {
    failures_.emplace(each.id, &each);
    // Release 0.1 knew a failure's function, but no groups.
    const job_group* const group =
        find(each.group == group_id{} && calls.call(each.id) ? calls.call(each.id)->group : each.group);
    if (group && group->figures.error.empty())
      groups_[group - groups_.data()].figures.error = summary_of(each);
  }
}

const job_group* job_groups::find(group_id id) const {
  const group_totals* const totals = calls_.group(id);
  const auto found = totals ? positions_.find(totals->id) : positions_.end();
  return found == positions_.end() ? nullptr : &groups_[found->second];
}

void job_groups::measure(job_group& group) const {
  using enum call_state;
  const group_totals& totals = *group.totals;
  std::ranges::stable_sort(group.kept, std::greater{}, &call_event::work_ns);
  run_figures& figures = group.figures = {.calls = totals.succeeded + totals.failed,
                                          .duration_ns = totals.work_ns(),
                                          .result_bytes = totals.result_bytes,
                                          .retries = totals.retries,
                                          .failures = totals.failed,
                                          .median_ns = totals.durations.quantile_ns(0.5),
                                          .queued_ns = totals.queued_ns,
                                          .waited_ns = totals.waited_ns};
  for (const node_id node : totals.nodes) figures.add_node(to_string(node));

  std::vector<std::int64_t> durations;
  std::int64_t under_way = 0;
  group.unkept_work_ns = totals.work_ns();
  for (const call_event* const each : group.kept) {
    if (each->started_ns == 0) continue;
    if (each->state != running) {
      durations.push_back(each->work_ns());
      group.unkept_work_ns = std::max<std::int64_t>(group.unkept_work_ns - each->work_ns(), 0);
    } else if (under_way < totals.unfinished()) {
      ++under_way;
      figures.duration_ns += each->work_ns();
      figures.slowest_ns = std::max(figures.slowest_ns, each->work_ns());
      figures.add_node(to_string(each->worker.node));
    }
  }
  if (!durations.empty()) figures.slowest_ns = std::max(figures.slowest_ns, durations.front());
  figures.median_ns = !durations.empty() && std::ssize(durations) >= figures.calls
                          ? durations[durations.size() / 2]
                          : std::min(figures.median_ns, figures.slowest_ns);

  for (const auto& [state, count] : {std::pair{cancelled, totals.cancelled},
                                     {not_run, totals.not_run},
                                     {interrupted, totals.interrupted},
                                     {running, under_way},
                                     {waiting, totals.unfinished() - under_way}}) {
    if (count > 0) figures.others.emplace(state, count);
  }
  if (const auto state = calls_.activity.state_of_unfinished()) figures.end_unfinished(*state);
  const bool is_actor = totals.kind == event_kind::actor || totals.kind == event_kind::deployment;
  if (is_actor && totals.succeeded > 0 && totals.nodes.empty()) figures.note = "runs in a job of its own";
  // An actor's constructor runs again at each restart, and a deployment's for each replica.
  if (totals.kind == event_kind::actor)
    figures.retries = std::max<std::int64_t>(figures.calls - totals.submitted, 0);
}

run_figures job_groups::figures_of(const call_event& call) const {
  using enum call_state;
  const bool has_ended = call.state == succeeded || call.state == failed;
  run_figures figures{.calls = has_ended ? 1 : 0,
                      .duration_ns = call.work_ns(),
                      .result_bytes = call.result_bytes,
                      .retries = std::max<std::int64_t>(call.attempts, 1) - 1,
                      .failures = call.state == failed ? 1 : 0,
                      .median_ns = call.work_ns(),
                      .slowest_ns = call.work_ns(),
                      .queued_ns = call.queued_ns(),
                      .waited_ns = call.waited_ns};
  if (call.started_ns > 0) figures.add_node(to_string(call.worker.node));
  if (!has_ended) figures.others.emplace(call.state, 1);
  if (const auto state = calls_.activity.state_of_unfinished()) figures.end_unfinished(*state);
  if (const auto found = failures_.find(call.id); found != failures_.end())
    figures.error = summary_of(*found->second);
  return figures;
}

std::string title_of(const job_activity& job) {
  return job.name.empty() ? "this program" : "job " + job.name;
}

}  // namespace troupe::detail::dag
