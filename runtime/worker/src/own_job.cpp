#include "worker/own_job.hpp"

#include "core/objects/head_calls.hpp"
#include "session.hpp"

namespace troupe::detail {
namespace {

/// A frozen worker must not keep the graph from being drawn.
constexpr auto flushing_time_max = 2s;

/// Has every process of the job send its events, and returns the job's name.
std::string flush_job(session& active) {
  const endpoint job = active.job().program;
  const deadline until = steady::now() + flushing_time_max;
  std::string name =
      active.ask<job_presence_here>(active.local(port::launcher), presence_wanted{{}, job}).name;
  std::vector<std::pair<node_id, object>> presences;
  for (const member& each : members(active))
    presences.emplace_back(each.id,
                           active.request(service_at(each.id, port::launcher), presence_wanted{{}, job}));

  std::vector<object> receipts{active.with_objects([&](object_table& objects) {
    object receipt = objects.expect(active.local(port::launcher));
    active.reports.events()->on({}, flush_wanted{receipt->id, job});
    return receipt;
  })};
  for (const auto& [node, presence] : presences) {
    if (!active.await_answer(presence, until) || presence->result.failed) continue;
    auto [known_as, senders] = decode<job_presence_here>(presence->result.content);
    if (!known_as.empty()) senders.push_back(service_at(node, port::runner));
    for (const endpoint each : senders) {
      if (each != active.self()) receipts.push_back(active.request(each, flush_wanted{{}, job}));
    }
  }
  for (const object& each : receipts) active.await_answer(each, until);
  return name;
}

template <class Answer, class Request>
Answer ask_history(session& active, Request request) {
  if (!active.reports.keeps_records())
    return active.ask<Answer>(active.local(port::launcher), std::move(request));
  const object reply = active.with_objects([&](object_table& objects) {
    return ask_head(objects, port::jobs, std::move(request), wait_limit::bounded);
  });
  return active.answer_to<Answer>(reply);
}

}  // namespace

job_calls calls_of_own_job() {
  const auto active = current_session();
  if (!active->reports.events())
    throw input_error{"this job's calls are not recorded, since TROUPE_RECORD is 0"};
  const std::string name = flush_job(*active);
  return {ask_history<job_activity>(*active, activity_wanted{{}, name}), [&](std::int64_t before) {
            return ask_history<event_page>(*active, events_wanted{{}, name, before});
          }};
}

job_calls calls_of_ending_job() {
  job_calls calls = calls_of_own_job();
  calls.activity.state = "ended";
  return calls;
}

}  // namespace troupe::detail
