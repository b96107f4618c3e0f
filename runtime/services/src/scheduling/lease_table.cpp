#include "scheduling/lease_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "services/launch/process_host.hpp"

namespace troupe::detail {
namespace {

constexpr int ticks_until_retired = 20;
const std::string whole_node;

}  // namespace

const std::string& lease::source() const {
  return is_bundle() ? whole_node : wanted.needs.bundle;
}

resource_set lease::held() const {
  resource_set result = taken.amounts;
  if (blocked) result -= taken.amounts.only_cpus();
  return result;
}

void dismiss(outbox& out, const lease_wanted& orphan, endpoint asker, const gone& death) {
  if (orphan.wait_limit) return out.send(asker, lease_declined{orphan.key});
  const failure cut_off{failure_kind::object_lost,
                        fmt::format("{} cannot run: its job {}", orphan.label, death.reason)};
  out.send(asker,
           lease_refused{orphan.key,
                         death.with_node ? cut_off : failure{failure_kind::cancelled, "the job has ended"}});
}

lease_table::lease_table(outbox& out, const member& self, std::vector<std::string> gpu_names)
    : out_{out}, pool_{out, self.cpus}, gpu_names_{std::move(gpu_names)} {
  pools_.emplace(whole_node, resource_pool::of_node({self.cpus, self.resources}));
}

const resource_pool* lease_table::pool_named(const std::string& bundle) const {
  const auto found = pools_.find(bundle);
  return found == pools_.end() ? nullptr : &found->second;
}

const resource_pool* lease_table::open_bundle(const std::string& bundle) const {
  return closing_.contains(bundle) ? nullptr : pool_named(bundle);
}

resource_set lease_table::within_reach(const std::string& bundle) const {
  resource_set reach = pools_.at(bundle).total();
  for (const lease& each : leases_) {
    if (each.source() == bundle && (each.wanted.purpose != lease_purpose::tasks || each.blocked))
      reach -= each.held();
  }
  return reach;
}

const std::string* lease_table::bundle_with_room(const std::string& prefix, const resource_set& needs) const {
  for (auto each = pools_.lower_bound(prefix); each != pools_.end() && each->first.starts_with(prefix);
       ++each) {
    if (!closing_.contains(each->first) && each->second.has_room_for(needs)) return &each->first;
  }
  return nullptr;
}

std::map<endpoint, double> lease_table::cpus_by_job() const {
  std::map<endpoint, double> cpus;
  for (const lease& each : leases_) {
    if (each.source().empty() && !each.blocked) cpus[each.wanted.job.program] += each.taken.amounts.cpus();
  }
  return cpus;
}

void lease_table::add(lease_wanted wanted, endpoint asker) {
  lease& made = leases_.emplace_back(lease{std::move(wanted), asker});
  made.taken = pools_.at(made.source()).take(resource_set{made.wanted.needs});
  made.profile = profile_for(made);
}

bool lease_table::reopen(const lease_wanted& bundle) {
  if (closing_.erase(bundle.needs.bundle) == 0) return false;
  const auto found = std::ranges::find_if(leases_, [&](const lease& each) {
    return each.is_bundle() && each.wanted.needs.bundle == bundle.needs.bundle;
  });
  found->wanted = bundle;
  out_.send(found->asker, lease_granted{bundle.key});
  return true;
}

worker_profile lease_table::profile_for(const lease& made) const {
  // An actor that reserves no CPU may use them all.
  const bool is_unbound = made.wanted.purpose == lease_purpose::actor && made.wanted.needs.cpus == 0 &&
                          !made.wanted.needs.is_pooled;
  const double cpus = is_unbound ? pools_.at(whole_node).total().cpus() : made.wanted.needs.cpus;
  worker_profile profile{made.wanted.job.program, std::max(1, static_cast<int>(cpus))};
  for (const auto& [name, amount] : made.wanted.needs.resources) {
    if (name.starts_with(environment_prefix)) profile.environment = name.substr(environment_prefix.size());
  }
  if (gpu_names_.empty()) return profile;
  std::vector<std::string> names;
  names.reserve(made.taken.gpu_units.size());
  for (const auto& [device, units] : made.taken.gpu_units) names.push_back(gpu_names_.at(device));
  profile.gpus = fmt::to_string(fmt::join(names, ","));
  return profile;
}

void lease_table::hand_out() {
  if (is_stopping_) return;
  std::map<worker_profile, std::size_t> lacking;
  for (lease& each : leases_) {
    if (each.is_bundle()) {
      if (closing_.contains(each.wanted.needs.bundle) ||
          !pools_.emplace(each.wanted.needs.bundle, each.taken).second)
        continue;
    } else if (each.worker) {
      continue;
    } else if (const auto worker = pool_.take(
                   each.profile, each.wanted.purpose == lease_purpose::tasks && each.wanted.is_retriable)) {
      each.worker = *worker;
    } else {
      ++lacking[each.profile];
      continue;
    }
    out_.send(each.asker, lease_granted{each.wanted.key, each.worker});
  }
  for (const auto& [profile, count] : lacking) pool_.start(profile, count);
}

void lease_table::recall_if(function_ref<bool(const lease&)> is_wanted_back) {
  for (lease& each : leases_) {
    if (each.wanted.purpose == lease_purpose::tasks && each.worker && !each.contended && is_wanted_back(each))
      recall(each);
  }
}

void lease_table::recall_all() {
  for (lease& each : leases_) {
    const bool stays = each.wanted.purpose == lease_purpose::actor && !each.source().empty();
    if (each.worker && !each.contended && !stays) recall(each);
  }
}

void lease_table::recall_from_closing_bundles() {
  if (closing_.empty()) return;
  for (lease& each : leases_) {
    if (each.worker && !each.contended && closing_.contains(each.source())) recall(each);
  }
}

void lease_table::recall(lease& held) {
  held.contended = true;
  out_.send(held.asker, lease_contended{held.wanted.key, held.worker});
}

void lease_table::age_workers() {
  pool_.age(ticks_until_retired);
}

void lease_table::on(endpoint, const lease_withdrawn& message) {
  // A lease that already has a worker is returned by its holder instead.
  const auto found = std::ranges::find_if(
      leases_, [&](const lease& each) { return each.wanted.key == message.key && !each.worker; });
  if (found != leases_.end()) end(found, false);
  erase_closed_bundles();
}

void lease_table::on(endpoint from, const lease_returned& message) {
  const auto found = find(message.worker);
  if (found != leases_.end() && message.has_suspended_tasks) pool_.on_tasks_suspended(message.worker);
  if (found != leases_.end() && found->wanted.key.holder == from) end(found, message.kill);
  erase_closed_bundles();
}

void lease_table::on(endpoint, const bundle_cleared& message) {
  for (auto next = leases_.begin(); next != leases_.end();) {
    const auto each = next++;
    if (each->source() != message.name) continue;
    if (!each->worker) {
      out_.send(each->asker,
                lease_refused{each->wanted.key,
                              {failure_kind::unschedulable,
                               each->wanted.label + " cannot be scheduled: its placement group has ended"}});
    }
    end(each, true);
  }
  erase_closed_bundles();
}

void lease_table::on(endpoint from, const worker_ready&) {
  pool_.on_ready(from);
}

void lease_table::on(endpoint from, const worker_blocked& message) {
  if (const auto found = find(from); found != leases_.end()) set_blocked(*found, message.blocked);
}

void lease_table::on(endpoint from, worker_busy message) {
  if (const entry busy = find(from); busy != leases_.end()) busy->wanted.label = std::move(message.label);
}

void lease_table::on(endpoint from, const worker_released&) {
  if (const auto found = find(from); found != leases_.end()) erase(found);
  erase_closed_bundles();
}

void lease_table::on(endpoint from, const gone& message) {
  if (from.is_worker() && from.node == out_.self().node) on_worker_gone(from, message);
  pool_.forget_job(from);
  for (auto next = leases_.begin(); next != leases_.end();) {
    const auto each = next++;
    const bool job_has_ended = each->wanted.job.program == from;
    if (!job_has_ended && each->wanted.key.holder != from) continue;
    if (!each->worker) dismiss(out_, each->wanted, each->asker, message);
    // The launcher ends a job's workers, and gives idle ones the time to run their destructors.
    if (job_has_ended && each->worker) {
      erase(each);
    } else {
      end(each, true);
    }
  }
  erase_closed_bundles();
}

void lease_table::on_worker_gone(endpoint worker, const gone& death) {
  if (const auto found = find(worker); found != leases_.end()) erase(found);
  const auto profile = pool_.on_gone(worker);
  // Its requests go to other nodes once this one has gone.
  is_stopping_ |= death.reason == stopped_with_node;
  if (is_stopping_) return;
  const auto waiting = std::ranges::find_if(leases_, [&](const lease& each) {
    return !each.worker && !each.is_bundle() && each.profile == profile;
  });
  if (waiting == leases_.end() || pool_.is_making_room()) return;
  // The node may be short of descriptors or processes, held by workers that are idle or soon will be.
  const bool has_never_run = death.reason.starts_with(never_ran);
  if (!waiting->has_waited_for_room && (has_never_run || pool_.has_idle())) {
    for (lease& each : leases_) each.has_waited_for_room = true;
    return pool_.make_room();
  }
  const std::string cause = has_never_run ? death.reason.substr(never_ran.size())
                                          : "before it reached troupe::init, it " + death.reason;
  out_.send(waiting->asker,
            lease_refused{waiting->wanted.key,
                          {failure_kind::worker_died,
                           fmt::format("a worker for {} did not start on node {}: {}", waiting->wanted.label,
                                       to_string(worker.node), cause)}});
  erase(waiting);
}

lease_table::entry lease_table::find(endpoint worker) {
  return std::ranges::find(leases_, worker, &lease::worker);
}

void lease_table::set_blocked(lease& changed, bool blocked) {
  if (std::exchange(changed.blocked, blocked) == blocked) return;
  resource_pool& source = pools_.at(changed.source());
  const allocation cpus{changed.taken.amounts.only_cpus()};
  blocked ? source.give_back(cpus) : source.take_back(cpus);
}

void lease_table::end(entry ending, bool kill) {
  if (ending->is_bundle()) {
    closing_.insert(ending->wanted.needs.bundle);
  } else if (!ending->worker) {
    erase(ending);
  } else if (kill) {
    // A worker on its way out keeps its resources until it has gone.
    out_.send(out_.local(port::launcher), worker_killed{ending->worker});
  } else if (ending->wanted.purpose == lease_purpose::actor || !ending->taken.gpu_units.empty() ||
             ending->wanted.needs.calls_max > 0) {
    out_.send(ending->worker, worker_retired{});
  } else {
    pool_.put_back(ending->profile, ending->worker);
    erase(ending);
  }
}

void lease_table::erase(entry ended) {
  set_blocked(*ended, false);
  pools_.at(ended->source()).give_back(ended->taken);
  leases_.erase(ended);
}

void lease_table::erase_closed_bundles() {
  if (closing_.empty()) return;
  for (auto next = leases_.begin(); next != leases_.end();) {
    const auto each = next++;
    const std::string& name = each->wanted.needs.bundle;
    if (!each->is_bundle() || !closing_.contains(name) ||
        std::ranges::count(leases_, name, &lease::source) > 0)
      continue;
    closing_.erase(name);
    pools_.erase(name);
    erase(each);
  }
}

void lease_table::check_invariants() const {
  for (const auto& [name, each] : pools_) {
    resource_set accounted = each.available();
    for (const lease& held : leases_) {
      if (held.source() == name) accounted += held.held();
    }
    invariant(accounted.covers(each.total()) && each.total().covers(accounted),
              "every resource is free or held once");
    invariant(!each.available().is_overdrawn(), "only CPUs are ever lent");
  }
}

}  // namespace troupe::detail
