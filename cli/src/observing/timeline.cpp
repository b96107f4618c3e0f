#include "observing/timeline.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <unordered_map>

#include "connect.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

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
    // One that no worker answered is a moment at its end.
    if (event.started_ns == 0) added.started_ns = event.submitted_ns + std::exchange(added.duration_ns, 0);
    if (!codec<endpoint>::decode(event.worker)) added.worker = batch.source.packed();
    // Two machines' clocks may differ by more than it waited.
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
  std::vector<std::vector<std::int64_t>>
      open;  // For each lane of this process, the ends of the slices that nest.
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

std::string json_string(const std::string& text) {
  return json(text).dump(-1, ' ', false, json::error_handler_t::replace);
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
  fmt::memory_buffer text;
  const auto out = std::back_inserter(text);
  fmt::format_to(out, R"({{"displayTimeUnit":"ms","otherData":{{"job":"{}","missing":"{}"}},"traceEvents":[)",
                 job.name, what_is_missing());
  // A process is numbered after its first lane.
  auto begin = [&, separator = ""](char phase, std::size_t place, std::int64_t time_ns,
                                   std::string_view name) mutable {
    fmt::format_to(out, "{}\n{{\"ph\":\"{}\",\"pid\":{},\"tid\":{},\"ts\":{:.3f},\"name\":{},",
                   std::exchange(separator, ","), phase, place - lanes[place].number + 1, place + 1,
                   static_cast<double>(time_ns) / 1e3, name);
  };
  for (std::size_t place = 0; const auto& [process, number] : lanes) {
    begin('M', place, 0, number == 0 ? R"("process_name")" : R"("thread_name")");
    fmt::format_to(out, R"("args":{{"name":"{}"}}}})", number == 0 ? title_of_lane(process) : "beside it");
    if (number == 0) {
      begin('M', place, 0, R"("thread_name")");
      fmt::format_to(out, R"("args":{{"name":"calls"}}}})");
    }
    ++place;
  }

  std::int64_t origin_ns = job.started_ns;
  for (const slice& each : slices) origin_ns = std::min(origin_ns, each.submitted_ns);
  std::vector<std::string> quoted(names.size());
  std::ranges::transform(names, quoted.begin(), [](const auto& each) { return json_string(each.second); });
  for (std::size_t place = 0; const slice& each : slices) {
    const event_kind kind = names[each.name].first;
    const std::string& name = quoted[each.name];
    const std::int64_t start_ns = each.started_ns - origin_ns;
    begin('X', each.lane, start_ns, name);
    fmt::format_to(out, R"("cat":"{}","dur":{:.3f})", name_of(kind),
                   static_cast<double>(each.duration_ns) / 1e3);
    ++place;
    if (kind == event_kind::span) {
      text.push_back('}');
      continue;
    }
    fmt::format_to(out, R"(,"args":{{"id":"{}","outcome":"{}","attempts":{},"result_bytes":{}}}}})",
                   to_string(each.id), name_of(each.end), each.attempts, each.result_bytes);
    if (each.fetch_us > 0) {
      begin('X', each.lane, start_ns, R"("fetch arguments")");
      fmt::format_to(out, R"("cat":"transfer","dur":{}}})",
                     std::min<std::int64_t>(each.fetch_us, each.duration_ns / 1000));
    }
    for (const auto& [phase, time_ns] : {std::pair{'b', each.submitted_ns - origin_ns}, {'e', start_ns}}) {
      begin(phase, each.lane, time_ns, R"("queued")");
      fmt::format_to(out, R"("cat":"queue","id2":{{"local":"{:#x}"}},"args":{{"call":{}}}}})", place, name);
    }
  }
  // An arrow's end belongs to the slice that is around it.
  for (std::size_t number = 1; const auto& [from, to] : arrows) {
    const auto& [source, reader] = std::tie(slices[from], slices[to]);
    begin('s', source.lane, end_of(source) - std::min<std::int64_t>(source.duration_ns, 1) - origin_ns,
          R"("result")");
    fmt::format_to(out, R"("cat":"dependency","id":{}}})", number);
    begin('f', reader.lane, reader.started_ns - origin_ns, R"("result")");
    fmt::format_to(out, R"("cat":"dependency","bp":"e","id":{}}})", number++);
  }
  return fmt::to_string(text) + "\n]}\n";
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

int write_timeline(const target& cluster, const std::string& job, const std::string& output) {
  head_client head = connect(cluster);
  const timeline whole = timeline::load(head, job);
  const std::string path = output.empty() ? whole.job.name + ".trace.json" : output;
  const descriptor file =
      path == "-" ? descriptor{dup(STDOUT_FILENO)} : open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  write_all(file, bytes_of(whole.chrome_trace()), "write the trace");
  if (const std::string missing = whole.what_is_missing(); !missing.empty())
    fmt::print(stderr, "troupe: {}\n", missing);
  if (path != "-") fmt::print("Wrote {}. Open it in Perfetto.\n", path);
  return 0;
}

}  // namespace troupe::cli
