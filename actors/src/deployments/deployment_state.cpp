#include "deployments/deployment_state.hpp"

#include <fmt/core.h>

#include "actors/deployments/options.hpp"

#include "base/resources.hpp"
#include "protocol/messages/groups.hpp"
#include "supervision/missing_arguments.hpp"

namespace troupe::detail {
namespace {

/// How long a resting deployment stays up after its last call.
constexpr auto waking_time = 10s;

}  // namespace

deployment_state::deployment_state(object_table& objects, std::uint64_t number, actor_wanted wanted)
    : objects_{objects},
      out_{objects.out()},
      wanted_{std::move(wanted)},
      replicas_{objects, number, wanted_} {
  objects_.watch(wanted_.job.program);
  for (const argument& each : wanted_.spec.arguments) {
    if (each.awaited) objects_.request(each.awaited);
  }
}

void deployment_state::settle() {
  const int count = count_wanted();
  replicas_.settle(has_arguments() ? count : 0);
  if (const bool has_changed = replicas_.take_change();
      std::exchange(announced_count_, count) == count && !has_changed)
    return;
  const deployment_placed news = info().placed;
  for (const endpoint follower : followers_) out_.send(follower, news);
}

bool deployment_state::has_arguments() {
  bool has_all = true;
  for (const argument& each : wanted_.spec.arguments) {
    if (!each.awaited || has_value(each.awaited)) continue;
    has_all = false;
    if (has_failed(each.awaited))
      die("an argument of its constructor failed: " +
          explain_with_trace(failure_in(each.awaited->result.content)));
  }
  return has_all;
}

int deployment_state::count_wanted() const {
  if (replicas_.has_ended()) return 0;
  const int count = !cap_ || out_.now() < awake_until_ ? options().replicas.value()
                                                       : std::min<int>(options().replicas, *cap_);
  return std::max(count, replicas_.is_being_reconfigured() ? 1 : 0);
}

double deployment_state::load() const {
  double sum = 0;
  for (const auto& [caller, each] : loads_) sum += each;
  return sum;
}

void deployment_state::on_tick() {
  const deadline now = out_.now();
  if (now < awake_until_ && load() > 0) awake_until_ = now + waking_time;
  // A deployment that has scaled to zero still counts as having been up.
  if (!autoscales(options()) || cap_ || !replicas_.has_been_up()) return;
  const deployment_placed placed = info().placed;
  // Refusals count only once all wanted replicas are up, since new replicas may end them.
  const bool has_refusals =
      refused_at_ + 2 * report_period > now && std::ssize(placed.replicas) >= placed.wanted;
  options().replicas = autoscaler_.next(options(), options().replicas, {load(), has_refusals}, now);
}

void deployment_state::on(endpoint from, const actor_followed& message) {
  if (!message.following) {
    followers_.erase(from);
    loads_.erase(from);
    return;
  }
  followers_.insert(from);
  objects_.watch(from);
  out_.send(from, info().placed);
}

void deployment_state::die(const std::string& because, intent intended) {
  if (replicas_.has_ended()) return;
  // Callers hear the reason before they see the workers die.
  deployment_placed news = info().placed;
  news.death = {failure_kind::actor_died, fmt::format("deployment {} died: {}", wanted_.spec.label, because)};
  news.death->intended = intended;
  for (const endpoint follower : followers_) out_.send(follower, news);
  replicas_.end(*news.death, true);
}

void deployment_state::on(endpoint, const actor_killed& message) {
  die("it was ended by troupe::kill", intent::ended);
  answer(out_, message.reply, std::monostate{});
}

void deployment_state::on(endpoint, const unreferenced&) {
  is_unreferenced_ = true;
  replicas_.end({failure_kind::actor_died, "the deployment has ended"}, false);
}

void deployment_state::on(endpoint, const load_reported& message) {
  const deadline now = out_.now();
  objects_.watch(message.caller);
  loads_[message.caller] = message.load;
  traffic_.add(message.ended, now);
  if (message.ended.refused > 0) refused_at_ = now;
  if (!message.is_stranded || (count_wanted() > 0 && !replicas_.is_being_reconfigured())) return;
  options().replicas = std::max<int>(options().replicas, 1);
  if (cap_) awake_until_ = now + waking_time;
  autoscaler_ = {};
}

void deployment_state::on(endpoint, const deployment_scaled& message) {
  if (const auto death = info().placed.death) return refuse(out_, message.reply, *death);
  try {
    options() = changed(options(), message.changes);
  } catch (const input_error& wrong) {
    return refuse(out_, message.reply, {failure_kind::input, wrong.what()});
  }
  autoscaler_ = {};
  ++times_scaled_;
  replicas_.pass_on_limits();
  announced_count_ = -1;
  settle();
  answer(out_, message.reply, options());
}

void deployment_state::on(endpoint, const deployment_capped& message) {
  const demand& needs = wanted_.spec.needs;
  // Giving up a replica that reserves nothing would free no resources.
  if (message.replicas > 0 && needs.cpus == 0 && needs.resources.empty()) return;
  if (cap_ == 0) options().replicas = std::max<int>(options().replicas, 1);
  cap_ = message.replicas;
}

void deployment_state::on(endpoint from, const spec_wanted& message) {
  objects_.send(from, resolved{message.reply, {pack(std::optional{wanted_})}});
}

void deployment_state::on(endpoint, const changes_wanted& message) {
  deployment_changes made{.configuration = replicas_.accepted_copy()};
  const deployment_options& now = options();
  if (times_scaled_ > 0) {
    made.scaled = {std::max<int>(now.replicas, 1), now.max_ongoing, now.max_queued, now.min_replicas,
                   now.max_replicas};
  }
  answer(out_, message.reply, made);
}

void deployment_state::on(endpoint, const cause_wanted& message) {
  const deployment_placed now = info().placed;
  if (now.death) return answer(out_, message.reply, cause{now.death->message});
  cause found{
      fmt::format("deployment {} has {} of {} replicas up", now.label, now.replicas.size(), now.wanted),
      replicas_.blockers().value_or(std::vector<wait_point>{})};
  if (now.awaiting_room > 0)
    found.text += fmt::format(", and each of {} waits for {}", now.awaiting_room,
                              resource_set{wanted_.spec.needs}.describe());
  if (!now.last_failure.empty()) found.text += "; the last failure was: " + now.last_failure;
  add_missing_arguments(objects_, wanted_.spec, found.next);
  // Running replicas come first in the list but explain the least, so put them last.
  std::ranges::reverse(found.next);
  answer(out_, message.reply, std::move(found).cut());
}

void deployment_state::on(endpoint from, const wait_probed& message) {
  auto points = replicas_.blockers();
  if (!points || replicas_.has_ended()) return;
  add_missing_arguments(objects_, wanted_.spec, *points);
  if (!points->empty())
    out_.send(from,
              wait_explained{message, {"the start of deployment " + wanted_.spec.label, std::move(*points)}});
}

void deployment_state::on(endpoint from, const gone& message) {
  followers_.erase(from);
  loads_.erase(from);
  if (from == wanted_.job.program) die("its job has ended", intent::ended_with_job);
  replicas_.on_gone(from, message);
}

deployment_info deployment_state::info() const {
  deployment_info made{.placed = {.id = wanted_.id,
                                  .label = wanted_.spec.label,
                                  .job = wanted_.job.program,
                                  .limits = limits_in(options()),
                                  .wanted = count_wanted(),
                                  .is_asleep = options().replicas == 0 && !cap_,
                                  .changes = times_scaled_},
                       .options = options(),
                       .is_resting = cap_ == 0,
                       .load = load(),
                       .traffic = traffic_.figures(out_.now())};
  replicas_.describe(made);
  return made;
}

}  // namespace troupe::detail
