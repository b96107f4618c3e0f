#include "admin/serving.hpp"

#include <fmt/format.h>

#include "actors/messages/applications.hpp"

#include "actors/deployments/options.hpp"
#include "admin/listings.hpp"
#include "admin/survey.hpp"
#include "troupe/detail/dump.hpp"

namespace troupe::detail::observing {
namespace {

struct listed_deployment : deployment_info {
  std::string name{};
  std::string application{};
  int version = 0;
  bool is_superseded = false;  ///< Belongs only to versions other than the application's current one.

  std::string title() const { return application.empty() ? name : application + '/' + name; }
  int up() const { return static_cast<int>(placed.replicas.size()); }
  std::string_view state() const {
    return placed.death           ? "dead"
           : placed.outage        ? "failing"
           : is_resting           ? "resting"
           : placed.is_asleep     ? "asleep"
           : up() < placed.wanted ? "starting"
                                  : "ready";
  }
};

std::vector<application_info> applications(head_client& head, const std::string& name = {}) {
  std::vector<application_info> all;
  for (auto& [node, some] : survey<decltype(all)>(head, applications_port, applications_wanted{{}, name}))
    std::ranges::move(some, std::back_inserter(all));
  return all;
}

std::map<object_id, listed_deployment> deployments(head_client& head) {
  std::map<object_id, listed_deployment> all;
  for (const auto& [node, some] :
       survey<std::vector<deployment_info>>(head, controller_port, deployments_wanted{})) {
    for (const deployment_info& each : some)
      all.emplace(each.placed.id, listed_deployment{each, each.placed.label});
  }
  for (const application_info& owner : applications(head)) {
    for (const auto& [version, parts] : owner.deployments) {
      for (const auto& [name, id] : parts) {
        const auto found = all.find(id);
        if (found == all.end() || (found->second.version != 0 && !found->second.is_superseded)) continue;
        found->second = {found->second, name, owner.name, version, version != owner.version};
      }
    }
  }
  return all;
}

double milliseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::milli>{time}.count();
}

std::string latency_text(std::chrono::nanoseconds time) {
  return time == 0ns    ? "-"
         : time < 999ms ? fmt::format("{:.3g} ms", milliseconds(time))
                        : fmt::format("{:.1f} s", milliseconds(time) / 1000);
}

std::string rate_text(const traffic_figures& traffic) {
  return fmt::format("{:.{}f}", traffic.calls_per_second, traffic.calls_per_second < 10 ? 1 : 0);
}

json to_json(const traffic_figures& traffic) {
  return {{"calls", traffic.calls},
          {"failed", traffic.failed},
          {"refused", traffic.refused},
          {"calls_per_second", traffic.calls_per_second},
          {"p50_ms", milliseconds(traffic.p50)},
          {"p99_ms", milliseconds(traffic.p99)}};
}

std::string traffic_note(const traffic_figures& traffic, std::string_view unit) {
  std::string note = fmt::format("{} {}/s", rate_text(traffic), unit);
  if (traffic.p50 > 0ns)
    note += fmt::format(", p50 {}, p99 {}", latency_text(traffic.p50), latency_text(traffic.p99));
  if (traffic.failed + traffic.refused > 0)
    note += fmt::format("\n{} failed and {} refused so far", traffic.failed, traffic.refused);
  return note;
}

/// Cuts off the stack trace of a crash.
std::string first_line(const std::string& text) {
  return text.substr(0, text.find('\n'));
}

}  // namespace

node_id node_of(head_client& head, const std::string& application) {
  const auto answers =
      survey<std::vector<application_info>>(head, applications_port, applications_wanted{{}, application});
  return std::ranges::max_element(answers, {}, [](const auto& each) { return each.second.size(); })->first;
}

std::string job_meant_by(head_client& head, const std::string& name) {
  // A job is found without asking every node, one of which may be frozen.
  try {
    if (name == "last" || head.ask<job_info>(port::jobs, job_wanted{{}, name}).name == name) return name;
  } catch (const input_error&) {
    if (name.empty()) throw;
  }
  const std::vector<application_info> found = applications(head, name);
  return found.empty() ? name : job_names(head)[found.front().job];
}

std::string bounds_text(const deployment_options& options) {
  return autoscales(options)
             ? fmt::format("{} to {}", options.min_replicas.value(), options.max_replicas.value())
             : "-";
}

object_id find_deployment(head_client& head, const std::string& wanted) {
  std::vector<std::string> titles;
  object_id id;
  for (const auto& [each_id, each] : deployments(head)) {
    if (wanted == to_string(each_id)) return each_id;
    if (each.is_superseded || each.placed.death) continue;
    if (wanted != each.title() && wanted != each.name && wanted != each.application &&
        wanted != each.placed.label)
      continue;
    titles.push_back(each.application.empty() ? to_string(each_id) : each.title());
    id = each_id;
  }
  if (titles.size() == 1) return id;
  if (titles.empty())
    throw input_error{fmt::format("there is no deployment '{}': see `troupe list deployments`", wanted)};
  throw input_error{
      fmt::format("'{}' fits several deployments; choose from {}", wanted, fmt::join(titles, ", "))};
}

listing list_deployments(head_client& head) {
  listing table{"deployments",
                {"DEPLOYMENT", "ID", "VERSION", "STATE", "REPLICAS", "AUTOSCALING", "MAX ONGOING", "CALLS/S",
                 "P50", "P99", "LAST FAILURE"}};
  auto jobs = job_names(head);
  for (const auto& [id, each] : deployments(head)) {
    const deployment_options& options = each.options;
    std::vector<std::string> workers(each.up());
    std::ranges::transform(each.placed.replicas, workers.begin(),
                           [](endpoint worker) { return to_string(worker); });
    const std::string problem = each.placed.death ? each.placed.death->message : each.placed.last_failure;
    json fields{{"id", to_string(id)},
                {"name", each.name},
                {"application", each.application},
                {"version", each.version},
                {"class", each.placed.label},
                {"job", jobs[each.placed.job]},
                {"state", each.state()},
                {"replicas", each.up()},
                {"replicas_wanted", each.placed.wanted},
                {"replicas_draining", each.draining},
                {"workers", workers},
                {"min_replicas", autoscales(options) ? json(options.min_replicas.value()) : json()},
                {"max_replicas", autoscales(options) ? json(options.max_replicas.value()) : json()},
                {"max_ongoing", options.max_ongoing.value()},
                {"max_queued", options.max_queued.value()},
                {"load", each.load},
                {"replica_failures", each.placed.failures},
                {"last_failure", problem}};
    fields.update(to_json(each.traffic));
    table.add({each.title(), to_string(id), each.version > 0 ? std::to_string(each.version) : "-",
               std::string{each.state()}, fmt::format("{} of {}", each.up(), each.placed.wanted),
               bounds_text(options), std::to_string(options.max_ongoing), rate_text(each.traffic),
               latency_text(each.traffic.p50), latency_text(each.traffic.p99), first_line(problem)},
              std::move(fields));
  }
  return table;
}

listing list_applications(head_client& head) {
  listing table{"applications",
                {"APPLICATION", "VERSION", "STATE", "DETACHED", "URLS", "ROUTES", "LAST PROBLEM"}};
  auto jobs = job_names(head);
  for (const application_info& each : applications(head)) {
    std::vector<std::string> paths;
    json routes = json::array();
    for (const route_info& route : each.routes) {
      paths.push_back(route.path);
      routes.emplace_back(json{{"path", route.path}}).update(to_json(route.traffic));
    }
    table.add({each.name, std::to_string(each.version), each.state, each.detached ? "yes" : "no",
               fmt::to_string(fmt::join(each.origins, " ")), fmt::to_string(fmt::join(paths, " ")),
               first_line(each.last_problem)},
              {{"name", each.name},
               {"version", each.version},
               {"previous_version", each.previous_version > 0 ? json(each.previous_version) : json()},
               {"state", each.state},
               {"detached", each.detached},
               {"job", jobs[each.job]},
               {"urls", each.origins},
               {"routes", routes},
               {"last_problem", each.last_problem}});
  }
  return table;
}

listing list_requests(head_client& head) {
  listing table{"requests",
                {"REQUEST", "APPLICATION", "VERSION", "ROUTE", "STATUS", "TOOK", "CALL", "QUEUE", "BATCH",
                 "TRANSFER", "RUN"}};
  for (const application_info& owner : applications(head)) {
    for (const request_trace& each : owner.slowest) {
      json calls = json::array();
      for (const auto& [function, deployment, worker, queue, batch, transfer, run] : each.steps) {
        calls.push_back({{"function", function},
                         {"deployment", deployment},
                         {"worker", worker ? json(to_string(worker)) : json()},
                         {"queue_ms", milliseconds(queue)},
                         {"batch_ms", milliseconds(batch)},
                         {"transfer_ms", milliseconds(transfer)},
                         {"run_ms", milliseconds(run)}});
      }
      // The table has room only for the longest call.
      const traced_step longest =
          each.steps.empty() ? traced_step{} : std::ranges::max(each.steps, {}, [](const traced_step& step) {
            return step.queue + step.batch + step.transfer + step.run;
          });
      table.add({each.id, owner.name, std::to_string(each.version), each.route, std::to_string(each.status),
                 latency_text(each.took), longest.function, latency_text(longest.queue),
                 latency_text(longest.batch), latency_text(longest.transfer), latency_text(longest.run)},
                {{"id", each.id},
                 {"application", owner.name},
                 {"version", each.version},
                 {"route", each.route},
                 {"status", each.status},
                 {"started", time_text(each.began_ns)},
                 {"took_ms", milliseconds(each.took)},
                 {"calls", calls}});
    }
  }
  return table;
}

std::optional<std::vector<job_record>> records_of_application(head_client& head, const std::string& name) {
  const std::vector<application_info> found =
      name.empty() ? std::vector<application_info>{} : applications(head, name);
  if (found.empty()) return std::nullopt;
  const auto all = deployments(head);
  std::vector<job_record> records;
  for (const route_info& route : found.front().routes) {
    std::map<std::string, live_figures> figures;
    for (const auto& [vertex, id] : route.parts) {
      const auto known = all.find(id);
      if (known == all.end()) continue;
      const listed_deployment& each = known->second;
      live_figures& made = figures[vertex];
      made.note = fmt::format("{} of {} replicas\n{}", each.up(), each.placed.wanted,
                              traffic_note(each.traffic, "calls"));
      for (const endpoint worker : each.placed.replicas) made.nodes.push_back(to_string(worker.node));
    }
    add_live_graph(records, route.graph, figures,
                   fmt::format("{}\n{}", route.path, traffic_note(route.traffic, "requests")));
  }
  return records;
}

}  // namespace troupe::detail::observing
