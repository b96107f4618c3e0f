#include "admin/timeline.hpp"

#include <unordered_map>

namespace troupe::detail::observing {
namespace {

using dependencies = std::vector<std::pair<object_id, object_id>>;

std::int64_t end_of(const timeline::slice& each) {
  return each.started_ns + each.duration_ns;
}

void add_batch(timeline& whole, const event_batch& batch, dependencies& waits) {
  std::vector<std::size_t> names;
  for (const function_totals& each : batch.totals) {
    const std::pair name{each.kind, each.name};
    names.push_back(std::ranges::find(whole.names, name) - whole.names.begin());
    if (names.back() == whole.names.size()) whole.names.push_back(name);
  }
  std::size_t next_input = 0;
  for (const call_event& event : batch.unpacked()) {
    timeline::slice& added = whole.slices.emplace_back(
        timeline::slice{event, {batch.source, event.serial}, names.at(event.function)});
    // A call that no worker answered is drawn as an instant at its end.
    if (event.started_ns == 0) added.started_ns = event.submitted_ns + std::exchange(added.duration_ns, 0);
    if (!codec<endpoint>::decode(event.worker)) added.worker = batch.source.packed();
    // Two machines' clocks may differ by more than the call waited.
    added.submitted_ns = std::min(added.submitted_ns, added.started_ns);
    for (int i = 0; i < event.inputs; ++i, next_input += 2) {
      waits.emplace_back(
          object_id{codec<endpoint>::decode(batch.inputs.at(next_input)), batch.inputs.at(next_input + 1)},
          added.id);
    }
  }
}

void assign_lanes(timeline& whole) {
  std::ranges::sort(whole.slices, {}, [](const timeline::slice& each) {
    return std::tuple{each.worker, each.started_ns, -each.duration_ns};
  });
  std::vector<std::vector<std::int64_t>> open;  // Per lane, the ends of the nested slices.
  for (timeline::slice& each : whole.slices) {
    const endpoint process = codec<endpoint>::decode(each.worker);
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
  timeline whole{head.ask<job_info>(port::jobs, job_wanted{{}, job})};
  for (const function_totals& each :
       head.ask<job_activity>(port::jobs, activity_wanted{{}, whole.job.name}).totals)
    whole.ended += each.succeeded + each.failed + each.cancelled;

  dependencies waits;
  for (event_page page; whole.slices.size() < slices_max;) {
    page = head.ask<event_page>(port::jobs, events_wanted{{}, whole.job.name, page.before});
    if (page.batches.empty()) break;
    for (const buffer& each : page.batches) {
      if (whole.slices.size() < slices_max)
        add_batch(whole, decode<event_batch>(value_from_bytes(each.text())), waits);
    }
  }
  assign_lanes(whole);

  std::unordered_map<object_id, std::size_t> places;
  for (std::size_t place = 0; const slice& each : whole.slices) places.emplace(each.id, place++);
  for (const auto& [from, to] : waits) {
    if (places.contains(from)) whole.arrows.emplace_back(places.at(from), places.at(to));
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
                       {"outcome", name_of(each.end)},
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
                    static_cast<double>(each.duration_ns) / 1e3, name_of(each.end),
                    each.serial == 0 ? "" : to_string(each.id)});
  }
  return made;
}

}  // namespace troupe::detail::observing
