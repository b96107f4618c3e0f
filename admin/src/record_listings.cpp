#include "actors/messages/actors.hpp"
#include "admin/listings.hpp"
#include "admin/survey.hpp"
#include "data/execution/pipeline_record.hpp"
#include "graphengine/shards/loaded_record.hpp"
#include "protocol/messages/events.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::observing {
namespace {

constexpr int ended_jobs_max = 10;

/// Lists the newest job first. Records in a newer format are left out.
template <class Record>
std::vector<std::pair<job_info, Record>> records_in_jobs(head_client& head, const char* prefix,
                                                         int ended_max) {
  struct versioned {
    int version = 0;
  };
  std::vector<std::pair<job_info, Record>> found;
  const auto jobs = head.ask<std::vector<job_info>>(port::jobs, jobs_wanted{});
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    if (job->state != "running" && ended_max-- <= 0) continue;
    for (const job_record& each :
         head.ask<std::vector<job_record>>(port::jobs, records_wanted{{}, job->name, prefix})) {
      const value stored = value_from_bytes(each.bytes.text());
      if (decode<versioned>(stored).version <= Record{}.version)
        found.emplace_back(*job, decode<Record>(stored));
    }
  }
  return found;
}

const char* state_of(const datasets::pipeline_record& pipeline, const job_info& job) {
  // Release 0.1 did not record how a run had ended.
  if (!pipeline.state) return pipeline.is_open && job.state == "running" ? "running" : "ended";
  const std::optional<call_state> unfinished = job_activity{.state = job.state}.state_of_unfinished();
  const call_state state =
      pipeline.state == call_state::running ? unfinished.value_or(call_state::running) : *pipeline.state;
  return state == call_state::succeeded ? "done" : name_of(state);
}

json stages_of(const datasets::pipeline_record& pipeline) {
  json stages = json::array();
  for (const data::stage_stats& each : pipeline.stats.stages) {
    json windows = json::array();
    for (const auto& [number, rows, bytes] : pipeline.windows.at(stages.size()))
      windows.push_back({{"window", number}, {"rows", rows}, {"bytes", bytes}});
    stages.push_back({{"name", each.name},
                      {"tasks", each.tasks},
                      {"seconds", each.seconds},
                      {"rows", each.rows},
                      {"bytes", each.bytes},
                      {"spilled_bytes", each.spilled_bytes},
                      {"windows", windows}});
  }
  return stages;
}

}  // namespace

listing list_pipelines(head_client& head) {
  listing pipelines{"pipelines", {"PIPELINE", "JOB", "STATE", "ROWS", "SECONDS", "BOTTLENECK"}};
  for (const auto& [job, each] :
       records_in_jobs<datasets::pipeline_record>(head, datasets::pipeline_key_prefix, ended_jobs_max)) {
    const data::run_stats& stats = each.stats;
    const char* const state = state_of(each, job);
    pipelines.add(
        {each.title, job.name, state, std::to_string(stats.stages.empty() ? 0 : stats.stages.back().rows),
         fmt::format("{:.1f}", stats.seconds), stats.bottleneck},
        {{"title", each.title},
         {"job", job.name},
         {"state", state},
         {"last_read", time_text(each.recorded_ns)},
         {"seconds", stats.seconds},
         {"waiting_seconds", stats.waiting_seconds},
         {"budget_bytes", stats.budget_bytes},
         {"bottleneck", stats.bottleneck},
         {"error", each.error},
         {"rows_read", each.rows.done},
         {"rows_total", each.rows.total ? json(*each.rows.total) : json()},
         {"blocks_read", each.blocks.done},
         {"blocks_total", each.blocks.total ? json(*each.blocks.total) : json()},
         {"stages", stages_of(each)}});
  }
  return pipelines;
}

listing list_shards(head_client& head) {
  const auto jobs = job_names(head);
  std::map<std::string, actor_info> actors;
  std::map<std::string, std::string> names;  // By job.
  for (const auto& [node, some] : survey<std::vector<actor_info>>(
           head, supervisor_port, actors_wanted{.count_max = listing::items_max})) {
    for (const actor_info& each : some) {
      actors.emplace(to_string(each.id), each);
      if (each.name_space == graph::internal::served_name_space && jobs.contains(each.job))
        names[jobs.at(each.job)] = graph::internal::served_name_in(each.name);
    }
  }
  using graph::internal::loaded_record;
  listing shards{"shards", {"GRAPH", "FOLDER", "JOB", "SHARD", "ACTOR", "STATE", "WORKER"}};
  for (const auto& [job, graph] :
       records_in_jobs<loaded_record>(head, graph::internal::loaded_key_prefix, 0)) {
    for (std::size_t number = 0; number < graph.shards.size(); ++number) {
      for (const std::string& id : graph.shards[number]) {
        const auto found = actors.find(id);
        if (found == actors.end()) continue;
        const actor_info& replica = found->second;
        const std::string worker = replica.workers.empty() ? "" : to_string(replica.workers.front());
        shards.add(
            {names[job.name], graph.folder, job.name, std::to_string(number), id, replica.state, worker},
            {{"graph", names[job.name]},
             {"folder", graph.folder},
             {"job", job.name},
             {"shard", number},
             {"actor", id},
             {"state", replica.state},
             {"worker", worker}});
      }
    }
  }
  return shards;
}

}  // namespace troupe::detail::observing
