#include "scheduling/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scheduling/bundle_id.hpp"

namespace troupe::detail {
namespace {

constexpr auto tick_period = 50ms;
/// How long a request waits at its preferred node, and at another node when its own cannot run it.
constexpr int preferring_ticks = 2;
constexpr int waiting_ticks = 4;
constexpr int ticks_until_complaint = 100;
/// A request that this many nodes have declined rests until the next tick. After a few such ticks the cluster
/// is evidently full, and it asks only one node in each.
constexpr std::size_t visits_per_tick = 4;
constexpr int eager_ticks = 2;

bool same_queue(const lease_key& a, const lease_key& b) {
  return a.holder == b.holder && a.submit_queue == b.submit_queue;
}

}  // namespace

const std::string& scheduler::request::source() const {
  static const std::string whole_node;
  return wanted.purpose == lease_purpose::bundle ? whole_node : wanted.needs.bundle;
}

scheduler::scheduler(outbox& out, const member& self, std::vector<std::string> gpu_names)
    : out_{out},
      cluster_{self},
      leases_{out, self, std::move(gpu_names)},
      limits_{out},
      tick_{out, tick_period} {}

void scheduler::receive(const frame& in) {
  if (dispatch<members_wanted, leases_wanted, backlog_stated, unmet_wanted, room_wanted, limit_queried,
               wait_probed, cause_wanted>(*this, in))
    return;
  dispatch<lease_returned, bundle_cleared, worker_blocked, worker_busy, lease_withdrawn, worker_ready,
           worker_released, gone>(leases_, in);
  dispatch<cpus_held, gone>(limits_, in);
  excess_seen_.clear();
  dispatch<lease_wanted, lease_withdrawn, lease_granted, lease_refused, lease_declined, lease_contended,
           bundle_missing, bundle_located, members_changed, gone, scheduler_tick, memory_short>(*this, in);
  schedule();
}

void scheduler::on(endpoint from, lease_wanted message) {
  // Most requests from other nodes are declined at once, and watching their owners would only add messages.
  if (message.wait_limit != 0) watch_owners(message);
  if (message.purpose == lease_purpose::bundle && !is_draining_ && leases_.reopen(message)) return;
  const resource_set needs{message.needs};
  const bool fits_here = cluster_.suits(out_.self().node, message.needs);
  request& made = requests_.emplace_back(request{std::move(message), needs, from, fits_here});
  made.takes_any_bundle = made.wanted.needs.bundle.ends_with(bundle_id::any_mark);
  if (made.takes_any_bundle) made.wanted.needs.bundle.pop_back();
  if (made.is_visitor()) return;

  const demand& asked = made.wanted.needs;
  const bool takes_turns =
      asked.near.empty() && (asked.spread || made.wanted.purpose == lease_purpose::actor);
  made.first_choice = takes_turns ? cluster_.next_to_spread(asked) : cluster_.preferred(asked);
  made.prefers_here = made.first_choice == out_.self().node;
}

void scheduler::watch_owners(const lease_wanted& wanted) {
  out_.send(wanted.key.holder, watch{});
  out_.send(wanted.job.program, watch{});
}

void scheduler::on(endpoint, const lease_withdrawn& message) {
  const auto found = find(message.key);
  if (found == requests_.end()) return;
  if (found->visiting) out_.send(found->visiting, message);
  requests_.erase(found);
}

void scheduler::on(endpoint, const lease_granted& message) {
  // Even a withdrawn request's lease goes to its holder, who returns it.
  out_.send(message.key.holder, message);
  if (const auto found = find(message.key); found != requests_.end()) requests_.erase(found);
}

void scheduler::on(endpoint, const lease_refused& message) {
  if (const auto found = find(message.key); found != requests_.end()) refuse(found, message.cause);
}

void scheduler::on(endpoint from, const lease_declined& message) {
  const auto found = find(message.key);
  if (found == requests_.end() || found->visiting != from) return;
  found->visiting = {};
  if (message.hopeful) found->unschedulable_ticks = 0;
}

void scheduler::on(endpoint, const lease_contended& message) {
  // This message takes the same path as the grant, so that it cannot overtake the grant.
  out_.send(message.key.holder, message);
}

void scheduler::on(endpoint, members_changed message) {
  cluster_.update(std::move(message));
  if (std::exchange(is_draining_, cluster_.is_draining()) == is_draining_) return;
  for (request& each : requests_) each.fits_here = cluster_.suits(out_.self().node, each.wanted.needs);
  std::set<endpoint> placers;
  for (const lease& each : leases_.leases()) {
    if (each.is_bundle() && placers.insert(each.asker).second)
      out_.send(each.asker, bundles_recalled{is_draining_});
  }
}

void scheduler::on(endpoint from, const gone& message) {
  if (message.with_node) cluster_.remove(from.node);
  refuse_seekers_at(from, message);
  std::erase_if(complaints_, [&](const auto& each) { return each.first == from; });
  for (auto each = requests_.begin(); each != requests_.end();) {
    if (each->visiting == from) each->visiting = {};
    const bool is_orphan = each->wanted.key.holder == from || each->wanted.job.program == from;
    if (is_orphan && each->visiting && each->lacks_bundle)
      out_.send(each->visiting, lease_withdrawn{each->wanted.key});
    if (is_orphan) dismiss(out_, each->wanted, each->asker, message);
    each = is_orphan ? requests_.erase(each) : std::next(each);
  }
}

void scheduler::on(endpoint, const scheduler_tick&) {
  tick_.fired();
  leases_.age_workers();
  // Always recall a limited job's leases: the limit is cluster-wide, so other nodes may be waiting for them.
  leases_.recall_if([](const lease& each) { return each.wanted.job.max_cpus > 0; });
  for (request& each : requests_) {
    each.visits = 0;
    ++each.ticks;
    if (each.is_visitor()) continue;
    if (is_hopeful(each)) each.unschedulable_ticks = 0;
    if (++each.unschedulable_ticks == ticks_until_complaint) complain_of(each);
  }
}

void scheduler::on(endpoint from, const memory_short&) {
  workers_described described;
  for (const lease& each : leases_.leases()) {
    if (each.worker) described.workers.push_back({each.worker, each.wanted.label, each.wanted.is_retriable});
  }
  std::ranges::reverse(described.workers);
  out_.send(from, described);
}

void scheduler::schedule() {
  refuse_impossible();
  reserve();
  limits_.report(leases_);
  leases_.hand_out();
  recall_leases();
  place_elsewhere();
  const auto is_limited = [](const lease& each) {
    return each.wanted.job.max_cpus > 0 && each.wanted.purpose == lease_purpose::tasks && !each.contended;
  };
  if (!requests_.empty() || leases_.needs_ticks() || std::ranges::any_of(leases_.leases(), is_limited))
    tick_.arm();
}

void scheduler::refuse_impossible() {
  for (auto next = requests_.begin(); next != requests_.end();) {
    const auto each = next++;
    const lease_wanted& wanted = each->wanted;
    const auto because = [&](const std::string& why) {
      refuse(each,
             {failure_kind::unschedulable, fmt::format("{} cannot be scheduled: {}", wanted.label, why)});
    };
    if (wanted.job.max_cpus > 0 && wanted.needs.cpus > wanted.job.max_cpus) {
      because(fmt::format("it needs {}, and its job's --max-cpus is {:g}", each->needs.only_cpus().describe(),
                          wanted.job.max_cpus));
    } else if (each->source().empty() || wanted.needs.node != to_string(out_.self().node)) {
      continue;
    } else if (const resource_pool* const bundle = leases_.open_bundle(each->source()); !bundle) {
      miss_bundle(each);
    } else if (!bundle->total().covers(each->needs)) {
      because(fmt::format("it needs {}, and its bundle has {}", each->needs.describe(),
                          bundle->total().describe(each->needs)));
    }
  }
}

void scheduler::reserve() {
  std::vector<request_list::iterator> waiting;
  for (auto each = requests_.begin(); each != requests_.end(); ++each) {
    if (each->waits_here()) waiting.push_back(each);
  }
  if (waiting.empty()) return;

  // The job with the fewest CPUs goes first. Within a job the deepest call goes first, which bounds the
  // number of waiting parents, and so of processes.
  std::map<endpoint, double> job_cpus = leases_.cpus_by_job();
  const auto rank = [&](request_list::iterator each) {
    return std::pair{job_cpus[each->wanted.job.program], -std::int64_t{each->wanted.depth}};
  };
  std::ranges::stable_sort(waiting, {}, rank);

  std::map<std::string, resource_set> claimed;  // By requests ahead, which smaller ones must not starve.
  std::map<std::string, resource_set> reach;
  for (auto turn = waiting.begin(); turn != waiting.end(); ++turn) {
    request& next = **turn;
    if (next.takes_any_bundle) prefer_bundle_with_room(next);
    const std::string source = next.source();
    if (claimed[source].overlaps(next.needs) || is_over_limit(next)) continue;
    if (leases_.pool_named(source)->has_room_for(next.needs)) {
      if (source.empty()) job_cpus[next.wanted.job.program] += next.needs.cpus();
      if (next.wanted.wait_limit == 0) watch_owners(next.wanted);
      leases_.add(std::move(next.wanted), next.asker);
      requests_.erase(*turn);
      reach.erase(source);
      if (job_cpus.size() > 1) std::ranges::stable_sort(turn + 1, waiting.end(), {}, rank);
      continue;
    }
    if (!reach.contains(source)) reach[source] = leases_.within_reach(source);
    if (reach[source].covers(next.needs)) claimed[source] += next.needs;
  }
}

void scheduler::recall_leases() {
  leases_.recall_from_closing_bundles();
  if (is_draining_) return leases_.recall_all();
  if (requests_.empty()) return;
  leases_.recall_if([&](const lease& held) {
    return std::ranges::any_of(requests_, [&](const request& each) {
      return each.waits_here() && !same_queue(each.wanted.key, held.wanted.key) &&
             each.source() == held.source() && held.taken.amounts.overlaps(each.needs);
    });
  });
}

void scheduler::place_elsewhere() {
  for (auto next = requests_.begin(); next != requests_.end();) {
    const auto each = next++;
    if (!each->is_visitor()) {
      if (!each->visiting && !is_over_limit(*each)) roam(each);
    } else if (each->ticks >= *each->wanted.wait_limit || has_given_up_bundle(*each, each->ticks)) {
      out_.send(each->asker, lease_declined{each->wanted.key, is_hopeful(*each)});
      requests_.erase(each);
    }
  }
}

void scheduler::roam(request_list::iterator unplaced) {
  if (seek_bundle(*unplaced)) return;
  const demand& needs = unplaced->wanted.needs;
  if (unplaced->prefers_here && unplaced->ticks < preferring_ticks) return;
  if (const auto node = std::exchange(unplaced->first_choice, {}); node && !unplaced->prefers_here)
    return visit(*unplaced, *node, preferring_ticks);
  const std::size_t others = std::max<std::size_t>(cluster_.members().size() - 1, 1);
  const bool is_new = unplaced->ticks < eager_ticks;
  if (unplaced->visits >= (is_new || !unplaced->fits_here ? std::min(visits_per_tick, others) : 1)) return;

  if (const auto node =
          is_new ? cluster_.next_to_try(needs) : cluster_.next_after(unplaced->last_visited, needs)) {
    // A request that only other nodes can run queues at one of them, once it has found no node with room.
    const bool queues = !unplaced->fits_here && (unplaced->ticks > 0 || !needs.node.empty());
    visit(*unplaced, *node, queues ? waiting_ticks : 0);
  } else if (!unplaced->fits_here && !cluster_.awaits_node(needs)) {
    refuse(unplaced, cluster_.unschedulable(unplaced->wanted.label, needs));
  }
}

void scheduler::visit(request& traveller, node_id node, int wait_limit) {
  traveller.visiting = service_at(node, port::scheduler);
  traveller.last_visited = node;
  ++traveller.visits;
  lease_wanted abroad = traveller.wanted;
  abroad.wait_limit = wait_limit;
  if (traveller.takes_any_bundle) {
    abroad.needs.bundle += bundle_id::any_mark;
    abroad.wait_limit = ticks_for_one_bundle(traveller);
  }
  out_.send(traveller.visiting, watch{});
  out_.send(traveller.visiting, abroad);
}

void scheduler::complain_of(const request& stalled) {
  const lease_wanted& wanted = stalled.wanted;
  if (!complaints_.emplace(wanted.job.program, wanted.label).second) return;
  const bool any_suits = std::ranges::any_of(
      cluster_.members(), [&](const member& each) { return cluster_.suits(each.id, wanted.needs); });
  const char* const cause = stalled.lacks_bundle ? "its bundle waits for room on a node"
                            : !any_suits         ? "no node has that, so it waits for one to join"
                            : is_over_limit(stalled)
                                ? "its job is at its --max-cpus"
                                : "actors, placement groups or waiting tasks hold all there is";
  out_.send(wanted.job.program,
            notice{fmt::format("{} has waited {} s for {}: {}", wanted.label,
                               ticks_until_complaint * tick_period / 1s, stalled.needs.describe(), cause)});
}

bool scheduler::would_exceed(const job_terms& job, double more_cpus) const {
  if (job.max_cpus == 0) return false;
  double cpus = more_cpus + leases_.cpus_by_job()[job.program] + limits_.cpus_elsewhere(job.program);
  for (const request& each : requests_) {
    if (each.visiting && each.wanted.job.program == job.program && each.source().empty())
      cpus += each.needs.cpus();
  }
  return cpus > job.max_cpus + 0.5 / units_per_one;
}

bool scheduler::is_over_limit(const request& next) const {
  const double cpus = next.wanted.needs.cpus;
  const job_terms& job = next.wanted.job;
  if (next.is_visitor() || cpus == 0 || !next.source().empty()) return false;
  if (const auto seen = excess_seen_.find(job.program); seen != excess_seen_.end() && cpus >= seen->second)
    return true;
  if (!would_exceed(job, cpus)) return false;
  excess_seen_[job.program] = cpus;
  return true;
}

bool scheduler::is_hopeful(const request& waiting) const {
  return waiting.fits_here && !is_over_limit(waiting) &&
         leases_.within_reach(waiting.source()).covers(waiting.needs);
}

scheduler::request_list::iterator scheduler::find(const lease_key& key) {
  return std::ranges::find(requests_, key, [](const request& each) { return each.wanted.key; });
}

scheduler::request_list::iterator scheduler::refuse(request_list::iterator found, const failure& cause) {
  out_.send(found->asker, lease_refused{found->wanted.key, cause});
  return requests_.erase(found);
}

}  // namespace troupe::detail
