#include "supervision/host_table.hpp"

#include <algorithm>

#include "protocol/messages/calls.hpp"

namespace troupe::detail {
namespace {

/// Bounds what one crash takes down, and lets many actors use many cores.
constexpr std::size_t sharers_max = 4096;

}  // namespace

std::uint64_t host_table::place_on_host(std::uint64_t replica, const actor_wanted& wanted,
                                        bool waits_for_nodes) {
  const actor_spec& spec = wanted.spec;
  demand needs = spec.needs;
  needs.waits_for_nodes |= waits_for_nodes;
  const auto suitable = std::ranges::find_if(with_room_, [&](std::uint64_t number) {
    const lease_wanted& lease = hosts_.at(number).lease;
    return spec.shared && lease.job.program == wanted.job.program && lease.needs == needs;
  });
  const std::uint64_t number = suitable == with_room_.end() ? ++last_host_ : *suitable;
  const auto [found, is_new] = hosts_.try_emplace(number);
  host& home = found->second;
  if (is_new) {
    home = {{{out_.self(), number},
             wanted.job,
             needs,
             wanted.depth,
             lease_purpose::actor,
             "actor " + spec.label + (spec.name.empty() || spec.shared ? "" : " '" + spec.name + "'")},
            spec.shared};
    out_.send(wanted.job.scheduler_for(out_.self()), home.lease);
    if (spec.shared) with_room_.insert(number);
  }
  home.replicas.insert(replica);
  if (home.replicas.size() == sharers_max) with_room_.erase(number);
  return number;
}

void host_table::evict(std::uint64_t number, std::uint64_t replica, const object_id& actor, bool kill) {
  host& home = hosts_.at(number);
  home.replicas.erase(replica);
  if (!home.replicas.empty()) {
    if (home.worker) out_.send(home.worker, actor_ended{actor, kill});
    if (!home.is_closed) with_room_.insert(number);
    if (std::erase_if(home.awaited, [&](const caller_of_actor& each) { return each.first == actor; }) > 0)
      retire_if_vacated(home);
    return;
  }
  if (!home.worker) {
    out_.send(home.lease.job.scheduler_for(out_.self()), lease_withdrawn{home.lease.key});
  } else {
    // Actors that shared the worker may still have calls and destructors to run.
    if (home.is_shared) out_.send(home.worker, actor_ended{actor, kill});
    out_.send(service_at(home.worker.node, port::scheduler),
              lease_returned{home.worker, kill && !home.is_shared});
  }
  remove(number);
}

void host_table::close(std::uint64_t number, std::set<caller_of_actor> callers) {
  host& home = hosts_.at(number);
  with_room_.erase(number);
  home.is_closed = true;
  home.awaited = std::move(callers);
  retire_if_vacated(home);
}

void host_table::stop_awaiting(std::uint64_t number, const caller_of_actor& caller) {
  if (host& home = hosts_.at(number); home.awaited.erase(caller) > 0) retire_if_vacated(home);
}

void host_table::retire_if_vacated(const host& closed) {
  if (closed.awaited.empty())
    out_.send(service_at(closed.worker.node, port::scheduler), lease_returned{closed.worker});
}

std::set<std::uint64_t> host_table::on_granted(const lease_granted& message) {
  const auto found = hosts_.find(message.key.submit_queue);
  if (found == hosts_.end()) {
    out_.send(service_at(message.worker.node, port::scheduler), lease_returned{message.worker});
    return {};
  }
  found->second.worker = message.worker;
  by_worker_.emplace(message.worker, found->first);
  return found->second.replicas;
}

std::set<std::uint64_t> host_table::remove(std::uint64_t number) {
  auto removed = hosts_.extract(number);
  if (!removed) return {};
  with_room_.erase(number);
  by_worker_.erase(removed.mapped().worker);
  return std::move(removed.mapped().replicas);
}

std::uint64_t host_table::number_of(endpoint worker) const {
  const auto found = by_worker_.find(worker);
  return found == by_worker_.end() ? 0 : found->second;
}

}  // namespace troupe::detail
