#include "admin/explain.hpp"

#include "actors/messages/deployments.hpp"
#include "admin/listings.hpp"
#include "admin/serving.hpp"
#include "admin/survey.hpp"

namespace troupe::detail::observing {
namespace {

struct started_thing {
  object_id id;
  endpoint job;
  std::string name;
};

std::vector<started_thing> actors_and_deployments(head_client& head) {
  std::vector<started_thing> all;
  for (const auto& [node, some] :
       survey<std::vector<actor_info>>(head, supervisor_port, actors_wanted{.count_max = SIZE_MAX})) {
    for (const actor_info& each : some)
      all.push_back({each.id, each.job, each.state == "dead" ? "" : each.name});
  }
  for (const auto& [node, some] :
       survey<std::vector<deployment_info>>(head, controller_port, deployments_wanted{})) {
    for (const deployment_info& each : some)
      all.push_back({each.placed.id, each.placed.job, each.placed.death ? "" : each.placed.label});
  }
  return all;
}

void follow(head_client& head, const wait_point& point, explanation& whole, int depth = 0) {
  auto found = head.ask<explanation>(port::explainer, explanation_wanted{{}, point});
  whole.is_stuck = found.is_stuck && (whole.is_stuck || std::ssize(whole.lines) == depth);
  for (auto& [own_depth, text] : found.lines) whole.lines.push_back({depth + own_depth, std::move(text)});
}

wait_point point_of(const started_thing& which) {
  return {wait_kind::actor, manager_of(which.id), which.id};
}

explanation explain_job(head_client& head, const job_info& job) {
  if (job.state != "running")
    return {{{0, fmt::format("job {} has {}{}{}", job.name,
                             job.state == "cancelled" ? "been cancelled" : job.state,
                             job.reason.empty() ? "" : ": it ", job.reason)}}};
  const auto names = job_names(head);
  const auto named = std::ranges::find(names, job.name, [](const auto& each) { return each.second; });
  if (named == names.end())
    return {
        {{0,
          fmt::format(
              "job {} has not called init yet, is ending or restarting, or is on a node that is out of reach",
              job.name)}}};
  explanation whole{
      {{0, fmt::format("job {} has been running for {}", job.name,
                       duration_text(std::chrono::nanoseconds{wall_clock_ns() - job.started_ns}))}}};
  if (!job.is_forked) return follow(head, {wait_kind::process, named->first}, whole, 1), whole;
  for (std::size_t count = 0; const started_thing& each : actors_and_deployments(head)) {
    if (each.job != named->first) continue;
    if (count++ < causes_followed_max) {
      follow(head, point_of(each), whole, 1);
    } else {
      whole.is_stuck = false;
    }
  }
  return whole;
}

explanation explain_application(head_client& head, const std::string& name, const std::string& job) {
  explanation whole{{{0, fmt::format("the application {} is served by job {}", name, job)}}};
  const listing deployments = list_deployments(head);
  for (const started_thing& each : actors_and_deployments(head)) {
    const auto is_its = [&](const json& row) {
      return row["id"] == to_string(each.id) && row["application"] == name;
    };
    if (std::ranges::any_of(deployments.items(), is_its)) follow(head, point_of(each), whole, 1);
  }
  return whole;
}

void describe_if_stored(head_client& head, const std::string& id, explanation& whole) {
  const listing objects = list_objects(head);
  for (const json& each : objects.items()) {
    if (each["id"] != id && std::ranges::count(each["refs"], json(id)) == 0) continue;
    const std::string origin = each["origin"];
    whole.lines.push_back(
        {0, fmt::format("{} has its value: {} on node {}, in {}{}{}", id, format_bytes(each["bytes"]),
                        each["node"].get<std::string>(), each["place"].get<std::string>(),
                        origin.empty() ? "" : ", made as ", origin)});
    for (const json& holder : each["holders"])
      whole.lines.push_back({1, "it is held by " + holder.get<std::string>()});
    return;
  }
}

std::optional<job_info> job_named(head_client& head, const std::string& id) try {
  return head.ask<job_info>(port::jobs, job_wanted{{}, id});
} catch (const input_error&) {
  if (id == "last") throw;
  return std::nullopt;
}

}  // namespace

explanation explanation_of(head_client& head, const std::string& id) {
  explanation whole;
  if (const auto process = parse_endpoint(id); process && !process->is_service())
    return follow(head, {wait_kind::process, *process}, whole), whole;
  const std::optional<job_info> job = job_named(head, id);
  if (job && (job->name == id || id == "last")) return explain_job(head, *job);
  for (const started_thing& each : actors_and_deployments(head)) {
    if (to_string(each.id) == id || (!id.empty() && each.name == id)) follow(head, point_of(each), whole);
  }
  if (!whole.lines.empty()) return whole;
  if (const std::string served = parse_object_id(id) ? id : job_meant_by(head, id); served != id)
    return explain_application(head, id, served);
  if (const auto object = parse_object_id(id)) {
    describe_if_stored(head, id, whole);
    if (whole.lines.empty())
      follow(head, {wait_kind::result, object->at_owner(port::directory), *object}, whole);
    return whole;
  }
  if (job) return explain_job(head, *job);
  throw input_error{
      fmt::format("no job, task, actor, application, deployment or object on a living node is called '{}': "
                  "see `troupe list`",
                  id)};
}

json fields_of(const explanation& found) {
  json lines = json::array();
  for (const auto& [depth, text] : found.lines) lines.push_back({{"depth", depth}, {"text", text}});
  return {{"lines", lines}, {"stuck", found.is_stuck}};
}

}  // namespace troupe::detail::observing
