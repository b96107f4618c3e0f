#include "jobs/critical_path.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "protocol/messages/compiled_dags.hpp"

namespace troupe::detail::dag {
namespace {

using event_pointers = std::vector<const call_event*>;

/// Goes back from the job's end to its start. At each moment it is in one call or, for null, in the program.
class backward_walk {
public:
  backward_walk(const job_calls& calls, const job_groups& groups, critical_path& path)
      : calls_{calls},
        groups_{groups},
        path_{path},
        begin_ns_{calls.activity.started_ns},
        now_ns_{std::max(calls.activity.until_ns, begin_ns_)} {
    for (const call_event& each : calls.events) {
      const event_kind kind = calls.kind_of(each);
      if (kind == event_kind::wait && (each.parent || !each.worker.is_worker()))
        waits_[each.parent].push_back(&each);
      if (kind == event_kind::worker_start) worker_starts_.emplace(each.worker, &each);
      if (each.started_ns > 0 && each.submitted_ns > 0 &&
          (kind == event_kind::task || kind == event_kind::method))
        by_end_.push_back(&each);
      if (each.started_ns > 0 &&
          (kind == event_kind::method || kind == event_kind::actor || kind == event_kind::deployment))
        on_actors_[each.worker].push_back(&each);
      if (kind == event_kind::method && stage_ids::is_stage(each.id))
        compiled_workers_[calls.group(each.group)->scope].insert(each.worker);
    }
    std::ranges::sort(by_end_, {}, &call_event::ended_ns);
    for (auto& [owner, waits] : waits_) std::ranges::sort(waits, {}, &call_event::ended_ns);
    for (auto& [worker, ran] : on_actors_) std::ranges::sort(ran, {}, &call_event::ended_ns);
    for (const job_group& each : groups.all()) unkept_work_.emplace(each.totals->id, each.unkept_work_ns);
  }

  void run() {
    const std::int64_t unkept_waits_ns = program_waits_not_kept();
    // Clocks that disagree could lead in a circle.
    std::size_t steps_left = 4 * calls_.events.size() + 4;
    const call_event* const unfinished = unfinished_call();
    for (const call_event* in = unfinished ? unfinished : unawaited_call();
         now_ns_ > begin_ns_ && steps_left-- > 0;)
      in = step_back(in);
    spend(critical_path::program, begin_ns_);

    const std::int64_t hidden_ns = std::min(unkept_waits_ns, path_.parts[critical_path::program]);
    path_.parts[critical_path::program] -= hidden_ns;
    charge_to_unkept(hidden_ns, {});
    std::ranges::reverse(path_.stretches);
  }

private:
  std::int64_t program_waits_not_kept() {
    const group_totals* const totals = calls_.group(group_of(event_kind::wait, "the program", {}, {}));
    std::int64_t missing_ns = totals && totals->kind == event_kind::wait ? totals->waited_ns : 0;
    for (const call_event* const each : waits_[{}]) missing_ns -= each->duration_ns;
    return std::max<std::int64_t>(missing_ns, 0);
  }

  /// A wait is recorded only when it ends. If the program's last one ended long ago, it is taken to be
  /// waiting for the call that has been running longest.
  const call_event* unfinished_call() {
    const call_event* oldest = nullptr;
    for (const call_event& each : calls_.events) {
      if (each.state == call_state::running && (!oldest || each.started_ns < oldest->started_ns))
        oldest = &each;
    }
    const event_pointers& waits = waits_[{}];
    if (!oldest || calls_.activity.state == "succeeded") return nullptr;
    return waits.empty() || waits.back()->ended_ns() < std::midpoint(oldest->started_ns, now_ns_) ? oldest
                                                                                                  : nullptr;
  }

  /// If no wait of the program's is on record, as in a job of release 0.1, the path ends with the last call.
  const call_event* unawaited_call() {
    if (!waits_[{}].empty()) return nullptr;
    const call_event* last = nullptr;
    for (const call_event& each : calls_.events) {
      const job_group* const group = groups_.find(each.group);
      if (group && group->has_calls() && each.state <= call_state::failed &&
          (!last || each.ended_ns() > last->ended_ns()))
        last = &each;
    }
    if (last) spend(critical_path::program, last->ended_ns());
    return last;
  }

  /// Moves back to `from_ns`, and returns how far that was.
  std::int64_t move_back(std::int64_t from_ns) {
    const std::int64_t before_ns = std::exchange(now_ns_, std::clamp(from_ns, begin_ns_, now_ns_));
    return before_ns - now_ns_;
  }

  std::int64_t spend(critical_path::part on, std::int64_t from_ns) {
    const std::int64_t span_ns = move_back(from_ns);
    path_.parts[on] += span_ns;
    return span_ns;
  }

  void spend_in(const call_event* in, std::int64_t from_ns) {
    if (!in) return void(spend(critical_path::program, from_ns));
    if (path_.stretches.empty() || path_.stretches.back().call != in)
      path_.stretches.push_back({in, now_ns_, now_ns_});
    const std::int64_t span_ns = spend(critical_path::running, from_ns);
    path_.stretches.back().running_ns += span_ns;
    path_.stretches.back().begin_ns = now_ns_;
    path_.running_by_group[in->group] += span_ns;
  }

  /// Calls that were not kept ran for as much of this time as their totals allow, and were queued for the
  /// rest.
  void charge_to_unkept(std::int64_t span_ns, group_id likeliest) {
    path_.estimated_ns += span_ns;
    while (span_ns > 0 && !unkept_work_.empty()) {
      auto next = unkept_work_.find(likeliest);
      if (next == unkept_work_.end())
        next = std::ranges::max_element(unkept_work_, {}, [](const auto& each) { return each.second; });
      const std::int64_t taken_ns = std::min(span_ns, next->second);
      path_.parts[critical_path::running] += taken_ns;
      if (taken_ns > 0) path_.running_by_group[next->first] += taken_ns;
      span_ns -= taken_ns;
      next->second -= taken_ns;
      if (next->second > 0) continue;
      if (taken_ns == 0 && next->first != likeliest)
        unkept_work_.clear();
      else
        unkept_work_.erase(next);
    }
    path_.parts[critical_path::queued] += span_ns;
  }

  const call_event* step_back(const call_event* in) {
    event_pointers& waits = waits_[in ? in->id : object_id{}];
    while (!waits.empty() && waits.back()->ended_ns() > now_ns_) waits.pop_back();
    if (waits.empty() || (in && waits.back()->ended_ns() <= in->started_ns)) {
      if (!in) return spend(critical_path::program, begin_ns_), nullptr;
      return before_start(*in);
    }
    if (const call_event* const polled = in ? nullptr : polled_call(waits)) {
      spend(critical_path::program, polled->ended_ns());
      return polled;
    }
    const call_event& wait = *waits.back();
    waits.pop_back();
    spend_in(in, wait.ended_ns());
    entered_wait_ns_ = wait.started_ns;
    if (!in) program_waiting_from_ns_ = wait.started_ns;
    const call_event* const awaited = calls_.call(wait.last_input);
    if (awaited && groups_.find(awaited->group) && awaited->ended_ns() > wait.started_ns) {
      spend(critical_path::moving_data, awaited->ended_ns());
      return awaited;
    }
    if (awaited || !wait.last_input) {
      spend(critical_path::moving_data, wait.started_ns);
    } else if (wait.last_input_group == group_id{}) {
      // It waited for no call, but for something such as an application's start.
      spend_in(in, wait.started_ns);
    } else {
      charge_to_unkept(move_back(wait.started_ns), wait.last_input_group);
    }
    return in;
  }

  /// A program that keeps asking one method, with long pauses, is taken to be waiting for a call that was
  /// under way all that time and has ended since it last asked.
  const call_event* polled_call(const event_pointers& waits) const {
    constexpr std::size_t polls_min = 3;
    if (waits.size() < polls_min) return nullptr;
    const auto polls = std::span{waits}.last(polls_min);
    const group_id asked = polls.back()->last_input_group;
    const job_group* const group = groups_.find(asked);
    const std::int64_t between_ns = polls.back()->started_ns - polls.front()->ended_ns();
    if (!group || group->totals->kind != event_kind::method ||
        std::ranges::any_of(polls, [&](const call_event* each) { return each->last_input_group != asked; }) ||
        10 * polls[1]->duration_ns > between_ns)
      return nullptr;
    for (auto each = std::ranges::lower_bound(by_end_, now_ns_, {}, &call_event::ended_ns);
         each != by_end_.begin() && (*--each)->ended_ns() > polls.back()->ended_ns();) {
      if ((*each)->group != asked && (*each)->submitted_ns < polls.front()->started_ns) return *each;
    }
    return nullptr;
  }

  const call_event* before_start(const call_event& call) {
    // A call that never ran stands for the moment when it ended.
    const std::int64_t started_ns = call.started_ns > 0 ? call.started_ns : call.ended_ns();
    const std::int64_t set_up_ns = started_ns + std::int64_t{1000} * call.setup_us;
    spend_in(&call, set_up_ns + std::int64_t{1000} * call.fetch_us);
    spend(critical_path::moving_data, set_up_ns);
    spend(critical_path::starting_workers, started_ns);

    const std::int64_t ready_ns =
        call.submitted_ns == 0 || call.state == call_state::not_run ? started_ns : call.ready_ns;
    if (const call_event* const previous = previous_on_actor(call, ready_ns)) {
      spend(critical_path::queued, previous->ended_ns());
      return previous;
    }
    if (call.retried_ns > 0) spend_in(&call, std::max(now_ns_ - call.retried_ns, ready_ns));
    critical_path::stretch& own = path_.stretches.back();
    if (const auto start = worker_starts_.find(call.worker); start != worker_starts_.end()) {
      own.queued_ns += spend(critical_path::queued, std::max(start->second->ended_ns(), ready_ns));
      spend(critical_path::starting_workers, std::max(start->second->started_ns, ready_ns));
    }
    own.queued_ns += spend(critical_path::queued, ready_ns);
    own.begin_ns = now_ns_;
    return before_ready(call);
  }

  const call_event* before_ready(const call_event& call) {
    const call_event* const input = calls_.call(call.last_input);
    // A compiled DAG's stage counts as submitted once it is ready.
    if (input && groups_.find(input->group) &&
        (input->ended_ns() > call.submitted_ns || stage_ids::is_stage(call.id))) {
      spend(critical_path::moving_data, input->ended_ns());
      return input;
    }
    if (call.submitted_ns == 0) return nullptr;
    if (const call_event* const constructor = awaited_constructor(call)) {
      spend(critical_path::starting_workers, constructor->ended_ns());
      return constructor;
    }
    if (call.last_input_group != group_id{} && !input)
      charge_to_unkept(move_back(call.submitted_ns), call.last_input_group);
    spend(critical_path::moving_data, call.submitted_ns);
    if (const call_event* const parent = calls_.call(call.parent)) return parent;
    // The parent is not known, and the program may have been waiting for it.
    if (call.parent || call.id.creator.is_worker()) charge_to_unkept(move_back(program_waiting_from_ns_), {});
    return nullptr;
  }

  /// A compiled DAG starts once all its actors have. Returns the last of them, if a wait covers its end.
  const call_event* awaited_constructor(const call_event& stage) {
    if (!stage_ids::is_stage(stage.id) || stage.last_input) return nullptr;
    const call_event* last = nullptr;
    for (const endpoint worker : compiled_workers_[calls_.group(stage.group)->scope]) {
      const event_pointers& ran = on_actors_[worker];
      if (ran.empty() || calls_.kind_of(*ran.front()) != event_kind::actor) continue;
      const std::int64_t ended_ns = ran.front()->ended_ns();
      if (ended_ns <= now_ns_ && (!last || ended_ns > last->ended_ns())) last = ran.front();
    }
    if (!last) return nullptr;
    const event_pointers& waits = waits_[stage.parent];
    const auto wait = std::ranges::lower_bound(waits, last->ended_ns(), {}, &call_event::ended_ns);
    const std::int64_t waiting_from_ns = wait == waits.end() ? entered_wait_ns_ : (*wait)->started_ns;
    return waiting_from_ns < last->ended_ns() ? last : nullptr;
  }

  /// The call that kept an actor busy until this one could start.
  const call_event* previous_on_actor(const call_event& call, std::int64_t ready_ns) const {
    const auto found = on_actors_.find(call.worker);
    if (found == on_actors_.end() || calls_.kind_of(call) != event_kind::method) return nullptr;
    const auto next = std::ranges::upper_bound(found->second, call.started_ns, {}, &call_event::ended_ns);
    if (next == found->second.begin()) return nullptr;
    const call_event* const previous = *std::prev(next);
    return previous != &call && previous->ended_ns() > ready_ns ? previous : nullptr;
  }

  const job_calls& calls_;
  const job_groups& groups_;
  critical_path& path_;
  const std::int64_t begin_ns_;
  std::int64_t now_ns_;
  std::int64_t entered_wait_ns_ = INT64_MAX;  ///< The start of the wait that the walk used up last.
  std::int64_t program_waiting_from_ns_ = INT64_MAX;
  std::map<std::string_view, std::set<endpoint>> compiled_workers_;  ///< By the DAG's name.
  std::unordered_map<object_id, event_pointers> waits_;  ///< By the call that waited. The walk uses them up.
  std::unordered_map<endpoint, const call_event*> worker_starts_;
  std::unordered_map<endpoint, event_pointers> on_actors_;
  event_pointers by_end_;  ///< The tasks and method calls that ran.
  std::map<group_id, std::int64_t> unkept_work_;
};

}  // namespace

critical_path::critical_path(const job_calls& calls, const job_groups& groups) {
  backward_walk{calls, groups, *this}.run();
}

}  // namespace troupe::detail::dag
