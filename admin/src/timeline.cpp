#include "admin/timeline.hpp"

#include <unordered_map>
#include "admin/jobs.hpp"
#include "admin/serving.hpp"

namespace troupe::detail::observing {
namespace {

std::int64_t end_of(const timeline::slice& each) {
  return each.started_ns + each.duration_ns;
}

void add_slices(timeline& whole, const job_calls& calls) {
  std::map<std::pair<event_kind, std::string_view>, std::size_t> names;
  for (const call_event& event : calls.events) {
    const group_totals& group = *calls.group(event.group);
    if (!is_timeline_kind(group.kind) || event.submitted_ns == 0) continue;
    const auto [name, is_new] = names.try_emplace({group.kind, group.name}, names.size());
    if (is_new) whole.names.emplace_back(group.kind, group.name);
    timeline::slice& added = whole.slices.emplace_back(timeline::slice{event, name->second});
    // A call that no worker answered is drawn as an instant at its end.
    if (event.started_ns == 0) added.started_ns = event.submitted_ns + std::exchange(added.duration_ns, 0);
    if (!event.worker) added.worker = event.id.creator;
    // Two machines' clocks may differ by more than the call waited.
    added.submitted_ns = std::min(added.submitted_ns, added.started_ns);
  }
}

void assign_lanes(timeline& whole) {
  std::ranges::sort(whole.slices, {}, [](const timeline::slice& each) {
    return std::tuple{each.worker, each.started_ns, -each.duration_ns};
  });
  std::vector<std::vector<std::int64_t>> open;  // Per lane, the ends of the nested slices.
  for (timeline::slice& each : whole.slices) {
    const endpoint process = each.worker;
    if (!whole.lanes.empty() && whole.lanes.back().process != process) open.clear();
    const bool is_span = whole.names[each.name].first == event_kind::span;
    for (std::vector<std::int64_t>& ends : open) {
      while (!ends.empty() && ends.back() <= each.started_ns) ends.pop_back();
    }
    auto found = std::ranges::find_if(
        open, [&](const auto& ends) { return is_span && !ends.empty() && end_of(each) <= ends.back(); });
    if (found == open.end())
      found = std::ranges::find_if(open, [](const auto& ends) { return ends.empty(); });
    if (found == open.end()) {
      whole.lanes.push_back({process, static_cast<int>(open.size())});
      found = open.emplace(open.end());
    }
    found->push_back(end_of(each));
    each.lane = whole.lanes.size() - (open.end() - found);
  }
}

std::string title_of_lane(endpoint process) {
  return process.is_service() ? "DAGs of node " + to_string(process.node)
                              : (process.is_worker() ? "worker " : "program ") + to_string(process);
}

}  // namespace

timeline timeline::load(head_client& head, const std::string& job, std::size_t slices_max) {
  timeline whole{head.ask<job_info>(port::jobs, job_wanted{{}, job_meant_by(head, job)})};
  auto activity = head.ask<job_activity>(port::jobs, activity_wanted{{}, whole.job.name});
  // A timeline has no use for a few calls from stretches that are otherwise missing.
  for (group_totals& each : activity.groups) each.notable.clear();
  for (const group_totals& each : activity.by_function()) whole.ended += each.ended();
  const job_calls calls = calls_of(head, std::move(activity), slices_max);
  add_slices(whole, calls);
  assign_lanes(whole);

  std::unordered_map<object_id, std::size_t> places;
  for (std::size_t place = 0; const slice& each : whole.slices) places.emplace(each.id, place++);
  for (const call_link& each : calls.links) {
    const call_event* const from = calls.call(each.from);
    const bool was_awaited = each.role == link_role::argument || each.role == link_role::after;
    if (was_awaited && from && places.contains(from->id) && places.contains(each.to))
      whole.arrows.emplace_back(places.at(from->id), places.at(each.to));
  }
  return whole;
}

std::string timeline::what_is_missing() const {
  if (std::ssize(slices) >= ended) return {};
  return fmt::format(
      "{} of the job's {} calls and spans are shown; the others came too fast, or too long ago",
      slices.size(), ended);
}

std::string timeline::chrome_trace() const {
  // A million events as one document would take gigabytes, so each is written by itself into the last list.
  std::string text = json{
      {"displayTimeUnit", "ms"},
      {"otherData", {{"job", job.name}, {"missing", what_is_missing()}}},
      {"traceEvents",
       json::array()}}.dump();
  const std::size_t events_begin = text.size() - 2;
  text.resize(events_begin);
  const auto microseconds = [](std::int64_t time_ns) { return static_cast<double>(time_ns) / 1e3; };
  // A process is numbered after its first lane.
  const auto add = [&](const char* phase, std::size_t place, std::int64_t time_ns, std::string_view name,
                       json event) {
    event["ph"] = phase;
    event["pid"] = place - lanes[place].number + 1;
    event["tid"] = place + 1;
    event["ts"] = microseconds(time_ns);
    event["name"] = name;
    text.append(text.size() == events_begin ? "\n" : ",\n") +=
        event.dump(-1, ' ', false, json::error_handler_t::replace);
  };
  for (std::size_t place = 0; const auto& [process, number] : lanes) {
    if (number == 0) add("M", place, 0, "process_name", {{"args", {{"name", title_of_lane(process)}}}});
    add("M", place++, 0, "thread_name", {{"args", {{"name", number == 0 ? "calls" : "beside it"}}}});
  }

  std::int64_t origin_ns = job.started_ns;
  for (const slice& each : slices) origin_ns = std::min(origin_ns, each.submitted_ns);
  for (std::size_t place = 0; const slice& each : slices) {
    const auto& [kind, name] = names[each.name];
    const std::int64_t start_ns = each.started_ns - origin_ns;
    json whole{{"cat", name_of(kind)}, {"dur", microseconds(each.duration_ns)}};
    if (kind != event_kind::span)
      whole["args"] = {{"id", to_string(each.id)},
                       {"outcome", name_of(each.state)},
                       {"attempts", each.attempts},
                       {"result_bytes", each.result_bytes}};
    add("X", each.lane, start_ns, name, std::move(whole));
    ++place;
    if (kind == event_kind::span) continue;
    if (each.fetch_us > 0)
      add("X", each.lane, start_ns, "fetch arguments",
          {{"cat", "transfer"}, {"dur", std::min<std::int64_t>(each.fetch_us, each.duration_ns / 1000)}});
    const json queued{
        {"cat", "queue"}, {"id2", {{"local", fmt::format("{:#x}", place)}}}, {"args", {{"call", name}}}};
    add("b", each.lane, each.submitted_ns - origin_ns, "queued", queued);
    add("e", each.lane, start_ns, "queued", queued);
  }
  // An arrow's end belongs to the slice that is around it.
  for (std::size_t number = 1; const auto& [from, to] : arrows) {
    const auto& [source, reader] = std::tie(slices[from], slices[to]);
    add("s", source.lane, end_of(source) - std::min<std::int64_t>(source.duration_ns, 1) - origin_ns,
        "result", {{"cat", "dependency"}, {"id", number}});
    add("f", reader.lane, reader.started_ns - origin_ns, "result",
        {{"cat", "dependency"}, {"bp", "e"}, {"id", number++}});
  }
  return text + "\n]}\n";
}

json timeline::compact() const {
  json made{{"missing", what_is_missing()},
            {"names", json::array()},
            {"lanes", json::array()},
            {"slices", json::array()},
            {"arrows", arrows}};
  for (const auto& [kind, name] : names) made["names"].push_back({{"kind", name_of(kind)}, {"name", name}});
  for (const auto& [process, number] : lanes)
    made["lanes"].push_back(number == 0 ? title_of_lane(process) : "");
  json& rows = made["slices"];
  for (const slice& each : slices) {
    rows.push_back({each.lane, each.name, (each.started_ns - job.started_ns) / 1000,
                    (each.started_ns - each.submitted_ns) / 1000, each.fetch_us,
                    static_cast<double>(each.duration_ns) / 1e3, name_of(each.state),
                    each.id ? to_string(each.id) : ""});
  }
  return made;
}

}  // namespace troupe::detail::observing
