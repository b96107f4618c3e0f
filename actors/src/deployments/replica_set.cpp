#include "deployments/replica_set.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/deployments/options.hpp"

namespace troupe::detail {
namespace {

/// After this many failed starts, calls fail instead of waiting.
constexpr int failed_starts_max = 3;
constexpr auto first_pause = 100ms;
constexpr auto pause_max = 10s;
/// Failures this far apart are not in a row.
constexpr auto calm_time = 3 * pause_max;

}  // namespace

void replica_set::settle(int count_wanted) {
  check_deadlines();
  if (death_) return;
  let_leavers_go(count_wanted);
  auto live = std::ranges::count_if(replicas_, [](const auto& each) {
    return each.second.state != phase::draining && !each.second.is_leaving;
  });
  for (; live > count_wanted; --live) give_up(most_spare(), false);
  for (; live < count_wanted && out_.now() >= next_start_; ++live) launch();
  roll_out_configuration();
}

void replica_set::on_contended(endpoint worker) {
  if (const auto found = find(worker); found != replicas_.end() && wanted_.spec.needs.node.empty())
    found->second.is_leaving = true;
}

void replica_set::let_leavers_go(int count_wanted) {
  for (auto each = replicas_.begin(); each != replicas_.end(); ++each) {
    const phase state = each->second.state;
    if (each->second.is_leaving &&
        (state == phase::starting || (state == phase::up && count(phase::up) > count_wanted)))
      give_up(each, false);
  }
}

void replica_set::launch() {
  lease_wanted lease{{out_.self(), number_, ++last_replica_},
                     wanted_.job,
                     wanted_.spec.needs,
                     wanted_.depth,
                     lease_purpose::actor,
                     "deployment " + wanted_.spec.label};
  for (const auto& [serial, each] : replicas_) {
    if (each.worker && each.state != phase::draining)
      lease.needs.siblings.push_back(to_string(each.worker.node));
  }
  enter(replicas_[last_replica_], phase::awaiting_worker);
  out_.send(wanted_.job.scheduler_for(out_.self()), lease);
}

/// Picks a replica to give up: a leaving one, or one not yet up, or the newest on the node that has most.
replica_set::entry replica_set::most_spare() {
  std::map<node_id, int> by_node;
  for (const auto& [serial, each] : replicas_) by_node[each.worker.node] += each.state == phase::up ? 1 : 0;
  return std::ranges::min_element(replicas_, {}, [&](const auto& each) {
    return std::tuple{each.second.is_leaving, each.second.state, -by_node[each.second.worker.node],
                      ~each.first};
  });
}

// Callers may send more calls until they hear. The replica runs or returns those calls, so none fails.
void replica_set::give_up(entry spare, bool kill) {
  replica& leaving = spare->second;
  if (!leaving.worker) {
    out_.send(wanted_.job.scheduler_for(out_.self()), lease_withdrawn{{out_.self(), number_, spare->first}});
    replicas_.erase(spare);
    return;
  }
  out_.send(service_at(leaving.worker.node, port::scheduler),
            lease_returned{leaving.worker, kill || leaving.state == phase::starting});
  enter(leaving, phase::draining);
}

void replica_set::end(const failure& cause, bool kill) {
  if (death_) return;
  death_ = cause;
  has_changed_ = true;
  if (reconfigurer_) refuse(out_, std::exchange(reconfigurer_, {}), cause);
  for (auto next = replicas_.begin(); next != replicas_.end();) {
    if (const auto each = next++; kill || each->second.state != phase::draining) give_up(each, kill);
  }
}

void replica_set::fail(entry failed, const std::string& cause, bool kill) {
  const replica before = failed->second;
  give_up(failed, kill);
  report_loss(before, cause);
  back_off(before, cause);
}

void replica_set::report_loss(const replica& lost, const std::string& cause) const {
  if (!has_been_up_ || lost.state == phase::draining) return;
  out_.send(wanted_.job.program,
            notice{fmt::format("a replica of deployment {} restarts: {}", wanted_.spec.label, cause)});
}

void replica_set::back_off(const replica& failed, const std::string& cause) {
  const deadline now = out_.now();
  if (now - std::exchange(failed_at_, now) > calm_time) failures_in_a_row_ = 0;
  if (++failures_in_a_row_ > 1)
    next_start_ = now + std::min<steady::duration>(first_pause * (1 << std::min(failures_in_a_row_ - 2, 10)),
                                                   pause_max);
  ++failures_;
  last_failure_ = cause;
  has_changed_ = true;
  if (failed.state == phase::up || ++failed_starts_ < failed_starts_max) return;
  const failure outage{failure_kind::actor_died,
                       fmt::format("deployment {} did not start: {}", wanted_.spec.label, cause)};
  if (!has_been_up_) return end(outage, true);
  if (reconfigurer_ && count(phase::up) == 0) refuse_configuration(outage);
}

void replica_set::on_granted(const lease_granted& message) {
  const auto found = replicas_.find(message.key.serial);
  if (found == replicas_.end())
    return out_.send(service_at(message.worker.node, port::scheduler), lease_returned{message.worker});
  replica& granted = found->second;
  granted.worker = message.worker;
  objects_.watch(granted.worker);
  enter(granted, phase::starting);
  out_.send(granted.worker, limits_in(options()));
  out_.send(granted.worker, application_named{wanted_.spec.application});
  send(granted, control_call::construct);
}

void replica_set::on_refused(const lease_refused& message) {
  const auto refused = replicas_.extract(message.key.serial);
  if (!refused) return;
  if (message.cause.kind != failure_kind::worker_died && !has_been_up_) return end(message.cause, true);
  back_off(refused.mapped(), message.cause.message);
}

void replica_set::on_gone(endpoint worker, const gone& death) {
  const auto found = find(worker);
  if (found == replicas_.end()) return;
  const replica lost = replicas_.extract(found).mapped();
  has_changed_ = true;
  const std::string cause = fmt::format("worker {} {}", to_string(worker), death.reason);
  report_loss(lost, cause);
  if (lost.state != phase::draining && !death.with_node) back_off(lost, cause);
}

void replica_set::describe(deployment_info& info) const {
  info.placed.changes += accepted_.number;
  deployment_placed& placed = info.placed;
  for (const auto& [serial, each] : replicas_) {
    if (each.state == phase::up) placed.replicas.push_back(each.worker);
  }
  placed.constructing = count(phase::starting);
  placed.awaiting_room = count(phase::awaiting_worker);
  placed.failures = failures_;
  placed.last_failure = last_failure_;
  placed.death = death_;
  if (placed.replicas.empty() && failed_starts_ >= failed_starts_max && placed.wanted > 0) {
    placed.outage = {failure_kind::actor_died,
                     fmt::format("deployment {} has no replica: {}", wanted_.spec.label, last_failure_)};
  }
  info.draining = count(phase::draining);
}

std::optional<std::vector<wait_point>> replica_set::blockers() const {
  std::vector<wait_point> points;
  for (const auto& [serial, each] : replicas_) {
    if (each.state == phase::draining) return std::nullopt;
    if (each.state == phase::up) points.push_back({wait_kind::worker, each.worker});
    if (each.state == phase::starting)
      points.push_back({wait_kind::call, each.worker, {out_.self(), number_}});
    if (!each.worker)
      points.push_back({wait_kind::room, out_.local(port::scheduler), {}, wanted_.spec.needs});
  }
  return out_.now() < next_start_ ? std::nullopt : std::optional{points};
}

int replica_set::count(phase state) const {
  return static_cast<int>(
      std::ranges::count(replicas_, state, [](const auto& each) { return each.second.state; }));
}

replica_set::entry replica_set::find(endpoint worker) {
  return std::ranges::find(replicas_, worker, [](const auto& each) { return each.second.worker; });
}

void replica_set::enter(replica& changed, phase state) {
  changed.state = state;
  changed.since = out_.now();
  has_changed_ = true;
}

}  // namespace troupe::detail
