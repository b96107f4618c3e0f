#include "core/events/job_calls.hpp"

#include <set>

#include "troupe/detail/encoding.hpp"

namespace troupe::detail {

job_calls::job_calls(job_activity whole, function_ref<event_page(std::int64_t)> page_before,
                     std::size_t events_max)
    : activity{std::move(whole)} {
  std::erase_if(activity.groups, [](const group_totals& each) { return each.name.empty(); });
  for (const group_totals& each : activity.groups) groups_.emplace(each.id, groups_.size());

  std::vector<call_link> aliases;
  for (event_page page; events.size() < events_max && !(page = page_before(page.before)).lists.empty();) {
    for (const buffer& bytes : page.lists) {
      if (events.size() >= events_max) break;
      const auto list = decode<event_list>(value_from_bytes(bytes.text()));
      for (const call_event& each : list.events) add(each);
      for (const call_link& each : list.links)
        (each.role == link_role::alias ? aliases : links).push_back(each);
    }
  }

  add_notable();
  add_running();
  for (const call_link& each : aliases) {
    if (const auto found = calls_.find(each.to); found != calls_.end())
      calls_.emplace(each.from, found->second);
  }
}

void job_calls::add_notable() {
  // A notable event without an id may have been read already.
  std::set<std::pair<endpoint, std::int64_t>> unnamed;
  for (const call_event& each : events) {
    if (!each.id) unnamed.emplace(each.worker, each.started_ns);
  }
  for (const group_totals& totals : activity.groups) {
    for (const call_event& each : totals.notable) {
      if (each.id || unnamed.emplace(each.worker, each.started_ns).second) add(each);
    }
  }
}

void job_calls::add_running() {
  for (call_event each : activity.running) {
    // A short call has probably ended since, unless a report of that is overdue.
    constexpr std::int64_t report_period_ns = 500'000'000;
    const std::int64_t so_far_ns = activity.until_ns - each.started_ns;
    if (each.duration_ns >= report_period_ns / 5 || so_far_ns - each.duration_ns > 2 * report_period_ns)
      each.duration_ns = std::max(each.duration_ns, so_far_ns);
    add(each);
  }
}

const group_totals* job_calls::group(group_id id) const {
  auto found = groups_.find(id);
  if (found == groups_.end() && id != group_id{}) found = groups_.find(other_groups);
  return found == groups_.end() ? nullptr : &activity.groups[found->second];
}

const call_event* job_calls::call(const object_id& id) const {
  const auto found = calls_.find(id);
  return found == calls_.end() ? nullptr : &events[found->second];
}

void job_calls::add(call_event event) {
  const group_totals* const totals = group(event.group);
  if (!totals || (!event.id && totals->id == other_groups)) return;
  event.group = totals->id;
  if (!event.id) return events.push_back(event);
  const auto [found, is_new] = calls_.try_emplace(event.id, events.size());
  if (is_new) return events.push_back(event);

  // Join what the caller and the worker each know. Of an actor's constructors, the first to end counts.
  call_event& known = events[found->second];
  if (known.submitted_ns == 0 && event.submitted_ns != 0) std::swap(known, event);
  const bool has_run_on = event.state == call_state::cancelled && event.started_ns == known.started_ns &&
                          event.duration_ns > known.duration_ns;
  if (event.submitted_ns != 0 || (known.started_ns != 0 && !has_run_on)) return;
  if (known.state == call_state::waiting) known.state = event.state;
  if (known.state != event.state && event.state == call_state::running) return;
  std::tie(known.started_ns, known.duration_ns, known.setup_us, known.worker) =
      std::tie(event.started_ns, event.duration_ns, event.setup_us, event.worker);
}

}  // namespace troupe::detail
