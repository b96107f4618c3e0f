#include "scheduling/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "base/time.hpp"

namespace troupe::detail {
namespace {

constexpr auto tick_period = 50ms;
constexpr int ticks_of_patience = 4;
constexpr int ticks_until_retired = 20;
/// A request that this many nodes have declined rests until the next tick.
constexpr std::size_t visits_per_tick = 4;

bool same_lane(const lease_key& a, const lease_key& b) {
  return a.holder == b.holder && a.lane == b.lane;
}

}  // namespace

scheduler::scheduler(outbox& out, const member& self)
    : out_{out},
      cluster_{self},
      pool_{out, self.cpus},
      total_{self.cpus, self.resources},
      available_{total_},
      tick_{out, tick_period} {}

void scheduler::receive(const frame& in) {
  dispatch<lease_wanted, lease_withdrawn, lease_granted, lease_refused, lease_declined, lease_contended,
           lease_returned, worker_ready, worker_blocked, members_changed, members_wanted, gone,
           scheduler_tick>(*this, in);
  schedule();
}

void scheduler::on(endpoint from, lease_wanted message) {
  out_.send(message.key.holder, watch{});
  out_.send(message.job, watch{});
  const resource_set needs{message.needs};
  const bool fits_here = cluster_.suits(out_.self().node, message.needs);
  request& made = requests_.emplace_back(request{std::move(message), needs, from, fits_here});
  if (made.is_visitor() || !made.wanted.dedicated) return;
  const auto node = cluster_.next_to_spread(made.wanted.needs);
  if (node && node != out_.self().node) visit(made, *node);
}

void scheduler::on(endpoint, const lease_withdrawn& message) {
  const auto found = find(message.key);
  if (found == requests_.end()) return;
  if (found->visiting) out_.send(found->visiting, message);
  erase(found);
}

void scheduler::on(endpoint, const lease_granted& message) {
  // Even a withdrawn request's lease goes to its holder, who returns it.
  out_.send(message.key.holder, message);
  if (const auto found = find(message.key); found != requests_.end()) erase(found);
}

void scheduler::on(endpoint, const lease_refused& message) {
  if (const auto found = find(message.key); found != requests_.end()) refuse(found, message.cause);
}

void scheduler::on(endpoint from, const lease_declined& message) {
  const auto found = find(message.key);
  if (found != requests_.end() && found->visiting == from) found->visiting = {};
}

void scheduler::on(endpoint, const lease_contended& message) {
  // It takes the path of the grant, so that it cannot overtake it.
  out_.send(message.key.holder, message);
}

void scheduler::on(endpoint from, const lease_returned& message) {
  const auto found = leases_.find(message.worker);
  if (found != leases_.end() && found->second.key.holder == from) end_lease(found, message.kill);
}

void scheduler::on(endpoint from, const worker_ready&) {
  pool_.on_ready(from);
}

void scheduler::on(endpoint from, const worker_blocked& message) {
  const auto found = leases_.find(from);
  if (found == leases_.end()) return;
  available_ += found->second.held();
  found->second.blocked = message.blocked;
  available_ -= found->second.held();
}

void scheduler::on(endpoint, members_changed message) {
  cluster_.update(std::move(message.members));
}

void scheduler::on(endpoint, const members_wanted& message) {
  answer(out_, message.reply, cluster_.members());
}

void scheduler::on(endpoint from, const gone& message) {
  if (message.with_node) cluster_.remove(from.node);
  if (from.is_worker() && from.node == out_.self().node) on_worker_gone(from, message);
  pool_.forget_job(from);

  for (auto each = requests_.begin(); each != requests_.end();) {
    if (each->visiting == from) each->visiting = {};
    const bool is_orphan = each->wanted.key.holder == from || each->wanted.job == from;
    each = is_orphan ? refuse(each, {failure_kind::cancelled, "the job has ended"}) : std::next(each);
  }
  for (auto next = leases_.begin(); next != leases_.end();) {
    const auto found = next++;
    if (found->second.job == from) {
      // The launcher ends the job's workers.
      available_ += found->second.held();
      leases_.erase(found);
    } else if (found->second.key.holder == from) {
      end_lease(found, true);
    }
  }
}

void scheduler::on_worker_gone(endpoint worker, const gone& message) {
  if (const auto ended = leases_.extract(worker)) available_ += ended.mapped().held();
  const auto job = pool_.on_gone(worker);
  if (!job) return;
  const auto waiting = std::ranges::find_if(
      requests_, [&](const request& each) { return each.reserved && each.wanted.job == job; });
  if (waiting == requests_.end()) return;
  refuse(waiting,
         {failure_kind::worker_died,
          fmt::format("a worker for {} did not start on node {}: before it reached troupe::init, it {}",
                      waiting->wanted.label, to_string(worker.node), message.reason)});
}

void scheduler::on(endpoint, const scheduler_tick&) {
  tick_.fired();
  pool_.age(ticks_until_retired);
  for (request& each : requests_) {
    each.visits = 0;
    ++each.ticks;
  }
}

void scheduler::schedule() {
  reserve();
  hand_out_workers();
  recall_leases();
  place_elsewhere();
  if (pool_.has_surplus()) tick_.arm();
}

void scheduler::reserve() {
  std::vector<request*> waiting;
  for (request& each : requests_) {
    if (each.waits_here()) waiting.push_back(&each);
  }
  if (waiting.empty()) return;

  std::map<endpoint, double> job_cpus;
  resource_set within_reach = total_;  // What is free, or will be without any call having to start.
  for (const auto& [worker, each] : leases_) {
    job_cpus[each.job] += each.held().cpus();
    if (each.dedicated || each.blocked) within_reach -= each.held();
  }
  for (const request& each : requests_) {
    if (each.reserved) job_cpus[each.wanted.job] += each.needs.cpus();
  }

  // The job that has least goes first. Within it the deepest call does, which bounds the number of waiting
  // parents, and so of processes.
  const auto rank = [&](const request* each) {
    return std::tuple{job_cpus[each->wanted.job], -std::int64_t{each->wanted.depth}};
  };
  resource_set claimed;  // By requests ahead, which smaller ones must not starve.
  while (!waiting.empty()) {
    const auto first = std::ranges::min_element(waiting, {}, rank);
    request& next = **first;
    waiting.erase(first);
    if (available_.covers(next.needs) && !claimed.overlaps(next.needs)) {
      available_ -= next.needs;
      next.reserved = true;
      job_cpus[next.wanted.job] += next.needs.cpus();
    } else if (within_reach.covers(next.needs)) {
      claimed += next.needs;
    }
  }
}

void scheduler::hand_out_workers() {
  std::map<endpoint, std::size_t> lacking;
  for (auto each = requests_.begin(); each != requests_.end();) {
    const lease_wanted& wanted = each->wanted;
    const auto worker = each->reserved ? pool_.take(wanted.job) : std::nullopt;
    if (!worker) {
      if (each->reserved) ++lacking[wanted.job];
      ++each;
      continue;
    }
    leases_.emplace(*worker, lease{wanted.key, each->asker, wanted.job, each->needs, wanted.dedicated});
    out_.send(each->asker, lease_granted{wanted.key, *worker});
    each = requests_.erase(each);
  }
  for (const auto& [job, count] : lacking) pool_.start(job, count);
}

void scheduler::recall_leases() {
  for (auto& [worker, held] : leases_) {
    if (held.dedicated || held.contended) continue;
    held.contended = std::ranges::any_of(requests_, [&held = held](const request& each) {
      return each.waits_here() && !same_lane(each.wanted.key, held.key) && held.needs.overlaps(each.needs);
    });
    if (held.contended) out_.send(held.asker, lease_contended{held.key, worker});
  }
}

void scheduler::place_elsewhere() {
  for (auto next = requests_.begin(); next != requests_.end();) {
    const auto each = next++;
    if (each->reserved || each->visiting) continue;
    if (each->is_visitor()) {
      if (each->wanted.patient && each->ticks < ticks_of_patience) {
        tick_.arm();
      } else {
        out_.send(each->asker, lease_declined{each->wanted.key});
        erase(each);
      }
    } else if (each->visits >=
               std::min(visits_per_tick, std::max<std::size_t>(cluster_.members().size() - 1, 1))) {
      tick_.arm();
    } else if (const auto node = cluster_.next_to_try(each->wanted.needs)) {
      visit(*each, *node);
    } else if (!each->fits_here) {
      refuse(each, cluster_.unschedulable(each->wanted.label, each->wanted.needs));
    }
  }
}

void scheduler::visit(request& traveller, node_id node) {
  // One that can run nowhere but abroad queues there, once it has found no node with room.
  traveller.wanted.patient =
      !traveller.fits_here && (traveller.ticks > 0 || !traveller.wanted.needs.node.empty());
  traveller.visiting = service_at(node, port::scheduler);
  ++traveller.visits;
  out_.send(traveller.visiting, watch{});
  out_.send(traveller.visiting, traveller.wanted);
}

scheduler::request_list::iterator scheduler::find(const lease_key& key) {
  return std::ranges::find(requests_, key, [](const request& each) { return each.wanted.key; });
}

scheduler::request_list::iterator scheduler::erase(request_list::iterator found) {
  if (found->reserved) available_ += found->needs;
  return requests_.erase(found);
}

scheduler::request_list::iterator scheduler::refuse(request_list::iterator found, const failure& cause) {
  out_.send(found->asker, lease_refused{found->wanted.key, cause});
  return erase(found);
}

void scheduler::end_lease(lease_map::iterator found, bool kill) {
  const auto& [worker, ended] = *found;
  // A worker on its way out keeps its resources until it has gone.
  if (kill) return out_.send(out_.local(port::launcher), worker_killed{worker});
  if (ended.dedicated) return out_.send(worker, worker_retired{});
  available_ += ended.held();
  pool_.put_back(ended.job, worker);
  leases_.erase(found);
}

resource_set scheduler::lease::held() const {
  resource_set result = needs;
  if (blocked) result -= needs.only_cpus();
  return result;
}

void scheduler::check_invariants() const {
  resource_set accounted = available_;
  for (const auto& [worker, each] : leases_) accounted += each.held();
  for (const request& each : requests_) {
    invariant(!(each.reserved && each.visiting), "a request is reserved or away, not both");
    if (each.reserved) accounted += each.needs;
  }
  invariant(accounted.covers(total_) && total_.covers(accounted), "every resource is free or held once");
}

}  // namespace troupe::detail
