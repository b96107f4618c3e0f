#include "dashboard/api.hpp"

#include <boost/algorithm/string/split.hpp>
#include <charconv>
#include <set>

#include "actors/http/responses.hpp"
#include "admin/explain.hpp"
#include "admin/jobs.hpp"
#include "admin/listings.hpp"
#include "admin/metrics.hpp"
#include "admin/survey.hpp"
#include "admin/timeline.hpp"
#include "commands.hpp"
#include "dag/jobs/job_drawing.hpp"
#include "troupe/detail/dump.hpp"

namespace troupe::cli {
namespace {

using namespace detail;

constexpr std::size_t slices_shown_max = 10'000;
constexpr std::int64_t log_tail_bytes = 256 << 10;

http_response respond_with(const json& document) {
  return json_response(200, document.dump(-1, ' ', false, json::error_handler_t::replace));
}

http_response respond_with(std::string body, const char* type) {
  return {200, std::move(body), {{"Content-Type", type}}};
}

std::int64_t number_in(const std::string& text, std::string_view what) {
  std::int64_t number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem != std::errc{} || end != text.data() + text.size() || number < 0)
    throw malformed_request{fmt::format("{} must be a whole number, not '{}'", what, text)};
  return number;
}

/// The unfinished calls of the job's program.
json unfinished_calls(head_client& head, const job_info& job) {
  json calls = json::array();
  if (job.state != "running" || job.is_forked) return calls;
  for (const auto& [program, name] : job_names(head)) {
    if (name != job.name) continue;
    try {
      const auto doing =
          head.ask<process_activity>(program, process_queried{{}, program}, process_wait_limit);
      for (const listed_call& each : doing.unfinished) {
        calls.push_back({{"id", to_string(each.id)},
                         {"function", each.name},
                         {"state", each.state},
                         {"seconds", static_cast<double>(each.age_ns) / 1e9}});
      }
    } catch (const timeout_error&) {
      // The program is frozen, which the job's explanation reports.
    } catch (const object_lost_error&) {
      // The program has just ended.
    }
  }
  return calls;
}

json job_details(head_client& head, const job_info& job) {
  const auto activity = head.ask<job_activity>(port::jobs, activity_wanted{{}, job.name});
  std::map<std::pair<event_kind, std::string>, std::int64_t> running;
  for (const call_event& each : activity.running) {
    const auto group = std::ranges::find(activity.groups, each.group, &group_totals::id);
    if (group != activity.groups.end()) ++running[{group->kind, group->name}];
  }
  const std::optional<call_state> unfinished_as = activity.state_of_unfinished();
  json details = fields_of(job);
  details["functions"] = details["failures"] = json::array();
  std::int64_t ended = 0;
  for (const group_totals& each : activity.by_function()) {
    ended += each.ended();
    const std::int64_t left = each.unfinished();
    const std::int64_t under_way = unfinished_as ? 0 : std::min(running[{each.kind, each.name}], left);
    details["functions"].push_back(
        {{"name", each.name},
         {"kind", name_of(each.kind)},
         {"submitted", each.submitted},
         {"succeeded", each.succeeded},
         {"failed", each.failed},
         {"cancelled", each.cancelled + (unfinished_as == call_state::cancelled ? left : 0)},
         {"not_run", each.not_run},
         {"interrupted", each.interrupted + (unfinished_as == call_state::interrupted ? left : 0)},
         {"running", under_way},
         {"waiting", unfinished_as ? 0 : left - under_way},
         {"retries", each.retries},
         {"run_seconds", static_cast<double>(each.run_ns) / 1e9}});
  }
  for (const call_failure& each : activity.failures) {
    details["failures"].push_back({{"id", to_string(each.id)},
                                   {"function", each.name},
                                   {"source", each.site},
                                   {"worker", each.worker ? json(to_string(each.worker)) : json()},
                                   {"ended", time_text(each.ended_ns)},
                                   {"attempts", each.attempts},
                                   {"error", each.message}});
  }
  details["events_kept"] = activity.events_kept;
  details["events_dropped"] = ended - activity.events_kept;
  details["unfinished"] = unfinished_calls(head, job);
  return details;
}

/// The last lines that one worker printed, from anywhere in the job's log.
json log_of_worker(head_client& head, const job_info& job, const std::string& worker) {
  const std::string prefix = fmt::format("(worker {} ", worker);
  std::string found;
  std::string unread;
  bool is_tail = false;
  output_page page;
  do {
    page = head.ask<output_page>(port::jobs, output_wanted{.job = job.name, .position = page.position});
    for (const output_piece& each : page.pieces) unread += each.bytes.text();
    std::size_t start = 0;
    for (std::size_t end = 0; (end = unread.find('\n', start)) != std::string::npos; start = end + 1) {
      if (unread.compare(start, prefix.size(), prefix) == 0) found.append(unread, start, end + 1 - start);
    }
    unread.erase(0, start);
    is_tail |= std::ssize(found) > log_tail_bytes;
    found.erase(0, std::max<std::int64_t>(std::ssize(found) - log_tail_bytes, 0));
  } while (!page.pieces.empty());
  return {{"text", found}, {"position", page.position}, {"skipped_earlier", is_tail}};
}

json log_of(head_client& head, const job_info& job, const http_request& request) {
  if (const auto worker = request.query.find("worker"); worker != request.query.end())
    return log_of_worker(head, job, worker->second);
  const auto after = request.query.find("after");
  const bool wants_tail = after == request.query.end();
  const auto page = head.ask<output_page>(
      port::jobs, output_wanted{.job = job.name,
                                .position = wants_tail ? 0 : number_in(after->second, "after"),
                                .tail_bytes = wants_tail ? log_tail_bytes : 0});
  std::string text;
  for (const output_piece& each : page.pieces) text += each.bytes.text();
  return {{"text", text}, {"position", page.position}, {"skipped_earlier", page.is_tail}};
}

json graphs_of(head_client& head, const job_info& job) {
  const auto records = head.ask<std::vector<job_record>>(port::jobs, records_wanted{{}, job.name, "graph/"});
  json graphs = json::array();
  for (const graph_summary& each : records.empty() ? std::vector<graph_summary>{} : list_graphs(records))
    graphs.push_back({{"graph", graphs.size() + 1},
                      {"root", each.title},
                      {"nodes_built", each.nodes_built},
                      {"nodes_run", each.nodes_executed}});

  const job_calls calls = calls_of(head, job.name, 0);
  std::set<std::pair<std::string, std::string>> feeds;
  for (const group_totals& to : calls.activity.groups) {
    for (const group_edge& each : to.edges) {
      const group_totals* const from = calls.group(each.from);
      if (from && each.role == link_role::argument && is_timeline_kind(from->kind) &&
          is_timeline_kind(to.kind))
        feeds.emplace(from->name, to.name);
    }
  }
  json edges = json::array();
  for (const auto& [from, to] : feeds) edges.push_back({{"from", from}, {"to", to}});
  return {{"graphs", graphs}, {"function_edges", edges}};
}

http_response drawing_of(head_client& head, const job_info& job, const std::string& number,
                         const std::string& form) {
  if (!form.empty() && form != "states" && form != "passes")
    throw input_error{"a graph has `states` and `passes`"};
  dump_options options{.format = form.empty() ? "json" : form == "states" ? "svg" : "html"};
  if (form == "states") options.drawing.color = "state";
  const char* const type = form.empty()       ? "application/json"
                           : form == "states" ? "image/svg+xml"
                                              : "text/html; charset=utf-8";
  if (number == "calls")
    return respond_with(
        dag::draw_job(calls_of(head, job.name), dag::format_named(options.format), options.drawing), type);

  options.graph = static_cast<int>(std::min<std::int64_t>(number_in(number, "a graph's number"), INT_MAX));
  options.unfinished = job_activity{.state = job.state}.state_of_unfinished();
  return respond_with(
      detail::dump(head.ask<std::vector<job_record>>(port::jobs, records_wanted{{}, job.name}), options),
      type);
}

http_response answer_for_job(head_client& head, const http_request& request,
                             const std::vector<std::string>& parts) {
  const auto job = head.ask<job_info>(port::jobs, job_wanted{{}, parts[1]});
  const std::string& view = parts[2];
  if (view == "graphs" && !parts[3].empty()) return drawing_of(head, job, parts[3], parts[4]);
  if (view == "graphs") return respond_with(graphs_of(head, job));
  if (view == "log") return respond_with(log_of(head, job, request));
  if (view == "timeline") return respond_with(timeline::load(head, job.name, slices_shown_max).compact());
  if (view == "profile") return json_response(200, dag::profile_json(calls_of(head, job.name)));
  if (view == "profile.txt")
    return respond_with(dag::profile_text(calls_of(head, job.name)), "text/plain; charset=utf-8");
  if (view == "trace") return json_response(200, timeline::load(head, job.name).chrome_trace());
  if (!view.empty()) throw input_error{"a job has `log`, `graphs`, `profile`, `timeline` and `trace`"};
  return respond_with(job_details(head, job));
}

}  // namespace

http_response answer_api(head_client& head, const http_request& request) {
  if (request.path == "/metrics")
    return respond_with(cluster_metrics(head), "text/plain; version=0.0.4; charset=utf-8");
  constexpr std::string_view api = "/api/";
  constexpr std::string_view explain = "/api/explain/";
  if (request.path.starts_with(explain))
    return respond_with(fields_of(explanation_of(head, request.path.substr(explain.size()))));
  if (request.path.starts_with(api)) {
    std::vector<std::string> parts;
    boost::split(parts, request.path.substr(api.size()), [](char c) { return c == '/'; });
    const std::size_t count = parts.size();
    parts.resize(std::max<std::size_t>(count, 5));
    if (parts[0] == "jobs" && count > 1) return answer_for_job(head, request, parts);
    if (const auto listed = count == 1 ? make_listing(head, parts[0]) : std::nullopt)
      return respond_with(listed->as_json());
  }
  throw input_error{"there is nothing at " + request.path};
}

}  // namespace troupe::cli
