#include "applications/application_state.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::detail {
namespace {

/// A version that fails this soon after it got the traffic is rolled back.
constexpr auto probation_time = 30s;
/// After this long, an update is acknowledged even if the head has not confirmed its recovery spec.
constexpr auto filing_time_max = 20s;

std::vector<part_info> ids_of(const std::vector<route_part>& parts) {
  std::vector<part_info> ids(parts.size());
  std::ranges::transform(parts, ids.begin(), [](const route_part& each) {
    return part_info{each.name, each.held->id};
  });
  return ids;
}

}  // namespace

application_state::application_state(object_table& objects, application_number number,
                                     const version_offered& first, ingress_set& ingresses)
    : objects_{objects},
      out_{objects.out()},
      number_{number},
      name_{first.spec.application},
      registration_{objects, number, first},
      ingresses_{ingresses},
      last_version_{first.inherited.version - 1} {
  ingresses_.join(number_);
}

void application_state::settle(const std::vector<member>& members) {
  if (previous_ && previous_->is_over) previous_.reset();
  if (candidate_) try_candidate();
  if (const auto problem = ingresses_.take_problem(number_)) {
    last_problem_ = explain(*problem);
    if (candidate_ && !current_) reject(*problem);
  }
  if (!candidate_ && current_) watch_over_current();
  if (!candidate_ && (!current_ || current_->is_over)) close();
  if (is_closing_) {
    ingresses_.settle_leaving(number_);
    if (!has_ended()) return;
    for (const object_id& each : std::exchange(end_waiters_, {})) answer(out_, each, std::monostate{});
    return;
  }

  if (!registration_.has_name()) return;
  ingresses_.settle((current_ && !current_->is_over ? current_ : candidate_)->offer, members);
  if (!current_) return;
  ingresses_.set_health(number_, current_->is_healthy());
  // Not while there is a candidate, which may share deployments with the previous version.
  if (previous_ && !candidate_ && ingresses_.have_left_older(number_) &&
      !std::exchange(is_previous_resting_, true))
    cap(*previous_, 0, {current_.get()});
  if (ingresses_.are_listening()) {
    if (const auto problem = registration_.file(*current_, ingresses_))
      last_problem_ = "it would not come back as it is now: " + explain(*problem);
  }
  if (requester_ && !candidate_) answer_requester(members);
}

void application_state::answer_requester(const std::vector<member>& members) {
  if (registration_.is_filing() && out_.now() - current_->trial_began < filing_time_max) return;
  const served_version served{name_, current_->number(), ingresses_.origins(members),
                              current_->offer.spec.routes.front().signature.path};
  if (ingresses_.have_adopted(number_) && !served.origins.empty())
    return answer(out_, std::exchange(requester_, {}), served);
  if (const auto limit = current_->offer.start_timeout; out_.now() - current_->trial_began >= limit) {
    refuse(out_, std::exchange(requester_, {}),
           {failure_kind::timeout,
            fmt::format("version {} of '{}' is up, but after {:g} s not every ingress serves it",
                        current_->number(), name_, limit.count())});
  }
}

void application_state::offer(version_offered message) {
  try {
    if (candidate_ || requester_)
      throw overloaded_error{fmt::format("another update of '{}' is under way", name_)};
    if (current_) inherit(message);
  } catch (const error&) {
    return refuse(out_, message.reply, current_failure({}, {}));
  }
  requester_ = message.reply;
  is_rolling_back_ = false;
  message.spec.number = ++last_version_;
  objects_.watch(message.spec.job.program);
  candidate_ = std::make_unique<version>(version{std::move(message)});
  for (const auto& [name, held] : candidate_->offer.deployments) {
    candidate_->news[held->id];
    objects_.watch(manager_of(held->id));
    out_.send(manager_of(held->id), actor_followed{held->id});
  }
  candidate_->begin_trial(out_.now());
  cap(*candidate_, std::nullopt);
}

void application_state::inherit(version_offered& update) const {
  const auto require = [&](bool condition, std::string_view change) {
    if (!condition) throw input_error{fmt::format("an update cannot {}: undeploy '{}' first", change, name_)};
  };
  const listening_terms& now = ingresses_.terms();
  const listening_terms& asked = update.listening;
  require(asked.host.empty() || asked.host == now.host, "change the host");
  require(asked.port == 0 || asked.port == now.port, "change the port");
  require((asked.node.empty() || asked.node == now.node) && (!asked.every_node || now.every_node),
          "change the nodes");

  const http_terms& before = current_->offer.spec.http;
  http_terms& http = update.spec.http;
  require(http.key.empty() || !before.key.empty(), "turn TLS on");
  if (http.token.empty()) http.token = before.token;
  if (http.key.empty()) std::tie(http.certificate, http.key) = std::tie(before.certificate, before.key);
}

void application_state::roll_back(const object_id& reply) {
  if (candidate_ || requester_)
    return refuse(out_, reply,
                  {failure_kind::overloaded, fmt::format("an update of '{}' is under way", name_)});
  if (!previous_)
    return refuse(out_, reply,
                  {failure_kind::input, fmt::format("'{}' has no earlier version to go back to", name_)});
  requester_ = reply;
  is_rolling_back_ = true;
  candidate_ = std::move(previous_);
  // A rollback restores the old code, but keeps the current secrets.
  http_terms& http = candidate_->offer.spec.http;
  const http_terms& latest = current_->offer.spec.http;
  std::tie(http.token, http.certificate, http.key) = std::tie(latest.token, latest.certificate, latest.key);
  candidate_->begin_trial(out_.now());
  cap(*candidate_, std::nullopt);
}

void application_state::try_candidate() {
  const deadline now = out_.now();
  if (const auto refusal = registration_.refusal()) return reject(*refusal);
  if (const auto conflict = ingresses_.conflict_with(number_, candidate_->offer.spec))
    return reject(*conflict);
  if (const auto fault = candidate_->fault()) return reject(*fault);
  const bool has_stalled = candidate_->has_stalled(now);
  const bool may_serve =
      candidate_->has_all_replicas() || (has_stalled && candidate_->has_a_replica_of_each());
  if (may_serve && (current_ || ingresses_.are_listening())) return promote();
  if (const auto limit = candidate_->offer.start_timeout; now - candidate_->trial_began >= limit) {
    return reject({failure_kind::timeout,
                   fmt::format("after {:g} s, {}", limit.count(), candidate_->what_is_missing())});
  }
  if (has_stalled && current_) make_room();
}

/// Each current deployment gives up a replica, but never its last.
void application_state::make_room() {
  candidate_->news_at = out_.now();
  for (const auto& [id, news] : current_->news) {
    if (news.replicas.size() > 1 && !candidate_->has(id))
      out_.send(manager_of(id), deployment_capped{id, static_cast<int>(news.replicas.size()) - 1});
  }
}

void application_state::promote() {
  if (previous_ && !is_previous_resting_) cap(*previous_, 0, {current_.get(), candidate_.get()});
  previous_ = std::exchange(current_, std::move(candidate_));
  is_previous_resting_ = false;
  current_->begin_trial(out_.now());
  ingresses_.publish(number_, current_->offer.spec);
  if (!is_rolling_back_) last_problem_.clear();
}

void application_state::reject(const failure& cause) {
  std::unique_ptr<version> rejected = std::move(candidate_);
  last_problem_ = !current_
                      ? fmt::format("'{}' did not start: {}", name_, explain(cause))
                      : fmt::format("version {} of '{}' was rolled back, and version {} goes on serving: {}",
                                    rejected->number(), name_, current_->number(), explain(cause));
  if (requester_) {
    refuse(out_, std::exchange(requester_, {}),
           {cause.kind == failure_kind::task ? failure_kind::other : cause.kind, last_problem_});
  }
  if (current_) cap(*current_, std::nullopt);
  if (!is_rolling_back_) return;
  previous_ = std::move(rejected);
  is_previous_resting_ = false;
}

void application_state::watch_over_current() {
  if (!previous_ || is_rolling_back_ || requester_ || current_->is_over ||
      out_.now() - current_->trial_began > probation_time)
    return;
  const auto fault = current_->fault();
  if (!fault) return;
  last_problem_ =
      fmt::format("version {} of '{}' was rolled back: {}", current_->number(), name_, explain(*fault));
  roll_back({});
}

void application_state::cap(const version& capped, std::optional<int> replicas,
                            std::initializer_list<const version*> spared) const {
  for (const auto& [id, news] : capped.news) {
    if (std::ranges::none_of(spared, [&id = id](const version* each) { return each->has(id); }))
      out_.send(manager_of(id), deployment_capped{id, replicas});
  }
}

void application_state::await_end(const end_awaited& message) {
  end_waiters_.push_back(message.reply);
  if (message.undeploys) close();
}

void application_state::close() {
  if (std::exchange(is_closing_, true)) return;
  if (requester_)
    refuse(out_, std::exchange(requester_, {}),
           {failure_kind::cancelled, fmt::format("'{}' was undeployed", name_)});
  registration_.release(current_ && current_->is_lost);
  // The ingresses hold what their last requests need.
  previous_.reset();
  current_.reset();
  candidate_.reset();
  ingresses_.leave(number_);
}

void application_state::on_news(const deployment_placed& news) {
  for (version* each : versions()) {
    if (!each || !each->has(news.id)) continue;
    // A deployment's first report sets the baseline of failures from before the trial.
    if (!each->news[news.id].id) each->failures_before[news.id] = news.failures;
    each->news[news.id] = news;
    each->news_at = out_.now();
  }
}

void application_state::on_usage(const application_usage& usage) {
  for (const auto& [route, ended] : usage.ended) traffic_[route].add(ended, out_.now());
  for (const request_trace& each : usage.slowest) slowest_.add(each);
}

void application_state::on_gone(endpoint from, const gone& death) {
  for (version* each : versions()) {
    if (!each) continue;
    if (from == each->offer.spec.job.program) {
      each->is_over = true;
      each->is_lost = death.with_node;
    }
    for (auto& [id, news] : each->news) {
      if (manager_of(id) == from)
        news.death = {failure_kind::actor_died,
                      fmt::format("deployment {} was lost with its node", news.label)};
    }
  }
}

void application_state::on_unreferenced(const object_id& reference) {
  for (version* each : versions()) {
    if (each && reference == each->offer.reference && !each->is_detached()) each->is_over = true;
  }
}

bool application_state::uses(const object_id& deployment) const {
  return std::ranges::any_of(versions(), [&](const version* each) { return each && each->has(deployment); });
}

application_info application_state::info(const std::vector<member>& members, bool with_graphs) const {
  const version& shown = current_ ? *current_ : *candidate_;
  application_info made{name_,
                        !current_                 ? "starting"
                        : candidate_              ? "updating"
                        : !current_->is_healthy() ? "failing"
                                                  : "serving",
                        shown.number(),
                        previous_ ? previous_->number() : 0,
                        shown.is_detached(),
                        last_problem_,
                        ingresses_.origins(members)};
  made.listening = ingresses_.terms();
  made.slowest = slowest_.all();
  made.job = shown.offer.spec.job.program;
  for (const route_spec& each : shown.offer.spec.routes) {
    const auto log = traffic_.find(each.signature.path);
    made.routes.push_back({each.signature.path, ids_of(each.parts),
                           log == traffic_.end() ? traffic_figures{} : log->second.figures(out_.now()),
                           with_graphs ? each.graph : buffer{}});
  }
  for (const version* each : versions()) {
    if (each) made.deployments.emplace(each->number(), ids_of(each->offer.deployments));
  }
  return made;
}

}  // namespace troupe::detail
