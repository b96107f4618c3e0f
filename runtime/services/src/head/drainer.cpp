#include "head/drainer.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "protocol/messages/objects.hpp"
#include "protocol/messages/store.hpp"
#include "troupe/cluster.hpp"

namespace troupe::detail {
namespace {

template <class Answer>
Answer answer_in(const object& reply) {
  return decode<Answer>(reply->result.content);
}

node_id member_id_of(const member_status& status) {
  return status.node.id;
}

}  // namespace

void drainer::receive(const frame& in) {
  objects_.receive(in, objects_.import(in));
  dispatch<states_changed, drain_queried, drainer_tick>(*this, in);
  if (std::ranges::any_of(drains_, [](const auto& each) { return !each.second.report.has_ended; }))
    tick_.arm();
}

void drainer::on(endpoint, states_changed message) {
  nodes_ = std::move(message.nodes);
  std::erase_if(drains_,
                [&](const auto& each) { return std::ranges::count(nodes_, each.first, member_id_of) == 0; });
  for (const member_status& each : nodes_) {
    if (!each.is_alive()) continue;
    const member& node = each.node;
    const auto known = drains_.find(node.id);
    if (node.drain && (known == drains_.end() || known->second.report.asked_ns != node.drain->asked_ns)) {
      drains_.insert_or_assign(node.id, drain{node, out_.now(), {node.drain->asked_ns}});
    } else if (!node.drain && known != drains_.end() && !known->second.report.has_ended) {
      end(known->second, "the drain of node " + to_string(node.id) + " was undone");
    }
  }
}

void drainer::on(endpoint, const drain_queried& message) {
  const auto found = drains_.find(message.node);
  if (found != drains_.end()) return answer(out_, message.reply, found->second.report);
  refuse(out_, message.reply,
         {failure_kind::other, "node " + to_string(message.node) + " is not being drained"});
}

void drainer::on(endpoint, const drainer_tick&) {
  tick_.fired();
  for (auto& [node, each] : drains_) {
    if (!each.report.has_ended && !each.awaits_answers) look_for_work(each);
  }
}

template <class Request>
object drainer::ask(node_id node, port service, Request request) {
  object reply = objects_.expect(service_at(node, service));
  request.reply = reply->id;
  out_.send(service_at(node, service), request);
  return reply;
}

void drainer::await(drain& under_way, const answers& asked, next_step next) {
  under_way.awaits_answers = true;
  const auto missing = std::make_shared<std::size_t>(asked.size());
  const auto on_answer = [this, node = under_way.node.id, asked_ns = under_way.report.asked_ns, missing,
                          asked, next = std::move(next)](const object&) {
    const auto found = drains_.find(node);
    if (--*missing > 0 || found == drains_.end()) return;
    drain& current = found->second;
    if (current.report.asked_ns != asked_ns || current.report.has_ended) return;
    current.awaits_answers = false;
    next(current, asked);
  };
  for (const object& each : asked) objects_.listen(each, on_answer);
}

void drainer::require(drain& under_way, const answers& asked, next_step next) {
  await(under_way, asked, [this, next = std::move(next)](drain& current, const answers& got) {
    const auto failed = std::ranges::find_if(got, has_failed);
    if (failed == got.end()) return next(current, got);
    const failure cause = failure_in((*failed)->result.content);
    // The drain target is busy with another node's objects, so the next tick starts over.
    if (cause.kind == failure_kind::overloaded && cause.message == drain_target_is_busy) return;
    end(current, fmt::format("node {} could not be drained: {}", to_string(current.node.id), explain(cause)));
  });
}

void drainer::look_for_work(drain& under_way) {
  const node_id node = under_way.node.id;
  answers asked{ask(node, port::scheduler, leases_wanted{}),
                ask(out_.self().node, port::jobs, jobs_wanted{})};
  for (const port each : extensions_) asked.push_back(ask(node, each, unmovable_wanted{}));
  require(under_way, asked, [this, node](drain& current, const answers& got) {
    std::set<std::string> work;
    for (const lease_info& each : answer_in<std::vector<lease_info>>(got[0])) {
      if (each.state != "waiting")
        work.insert(each.purpose == lease_purpose::tasks ? "task " + each.label : each.label);
    }
    for (const job_info& each : answer_in<std::vector<job_info>>(got[1])) {
      if (each.node == node && each.state == "running" && !each.is_forked)
        work.insert("the program of job " + each.name);
    }
    for (const object& manager : std::span{got}.subspan(2)) {
      for (std::string& each : answer_in<std::vector<std::string>>(manager)) work.insert(std::move(each));
    }
    if (!work.empty()) return on_work_found(current, {work.begin(), work.end()});
    // Pending calls are counted last, since a task that has just ended may have left calls behind.
    require(current, {ask(node, port::directory, pending_counted{})},
            [this](drain& same, const answers& count) {
              const bool has_pending = answer_in<std::int64_t>(count[0]) > 0;
              on_work_found(same, std::vector<std::string>(has_pending ? 1 : 0,
                                                           "the results of calls that were made there"));
            });
  });
}

void drainer::on_work_found(drain& under_way, std::vector<std::string> remaining) {
  const drain_terms& terms = *under_way.node.drain;
  under_way.report.remaining = std::move(remaining);
  if (!under_way.report.remaining.empty()) {
    if (out_.now() - under_way.began < std::chrono::duration<double>{terms.timeout_seconds}) return;
    if (!terms.force) {
      return end(under_way,
                 fmt::format("node {} takes no new work, but still has {}. Drain it again, with --force to "
                             "end those, or with --undo",
                             to_string(under_way.node.id), fmt::join(under_way.report.remaining, ", ")));
    }
  }
  under_way.node.head ? end(under_way) : choose_drain_target(under_way);
}

/// Chooses the node whose store has the most room, preferring nodes that are not being drained.
void drainer::choose_drain_target(drain& under_way) {
  std::vector<member> others;
  answers asked;
  for (const member_status& each : nodes_) {
    if (!each.is_alive() || each.node.id == under_way.node.id) continue;
    others.push_back(each.node);
    asked.push_back(ask(each.node.id, port::store, usage_wanted{}));
    asked.push_back(ask(each.node.id, port::launcher, job_names_wanted{}));
  }
  await(under_way, asked, [this, others](drain& current, const answers& got) {
    handover_wanted handover;
    std::optional<std::pair<bool, std::uint64_t>> best;
    for (std::size_t index = 0; index < others.size(); ++index) {
      const object& usage = got[2 * index];
      const object& jobs = got[2 * index + 1];
      if (has_failed(usage) || has_failed(jobs)) continue;
      for (const auto& [job, name] : answer_in<std::map<endpoint, std::string>>(jobs)) {
        if (job.node == others[index].id) handover.jobs.push_back(job);
      }
      const auto store = answer_in<store_usage>(usage);
      const std::pair<bool, std::uint64_t> rank{!others[index].is_draining,
                                                store.capacity_bytes - store.used_bytes};
      if (best && rank <= *best) continue;
      best = rank;
      handover.drain_target = others[index].id;
    }
    hand_over(current, handover);
  });
}

void drainer::hand_over(drain& under_way, const handover_wanted& handover) {
  const node_id node = under_way.node.id;
  const next_step on_stopped = [this, drain_target = handover.drain_target](drain& current, const answers&) {
    current.report.drain_target = drain_target;
    end(current);
  };
  const next_step stop = [this, node, drain_target = handover.drain_target, on_stopped](drain& current,
                                                                                        const answers&) {
    require(current, {ask(out_.self().node, port::membership, dismissal_wanted{{}, node, drain_target})},
            on_stopped);
  };
  require(under_way, {ask(node, port::store, handover)},
          [this, node, handover, stop](drain& current, const answers&) {
            require(current, {ask(node, port::directory, handover)}, stop);
          });
}

void drainer::end(drain& under_way, std::string problem) {
  spdlog::info("{}",
               problem.empty() ? "node " + to_string(under_way.node.id) + " has been drained" : problem);
  under_way.report.has_ended = true;
  under_way.report.problem = std::move(problem);
  out_.send(out_.local(port::membership), drain_ended{under_way.node.id, under_way.report.asked_ns});
}

}  // namespace troupe::detail
