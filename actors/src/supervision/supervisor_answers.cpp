// What a supervisor tells those who ask.

#include "supervision/supervisor.hpp"

namespace troupe::detail {

void supervisor::on(endpoint, const actor_queried& message) {
  const auto found = actors_.find(message.id);
  answer(out_, message.reply, found == actors_.end() || !found->second.death);
}

void supervisor::on(endpoint, const death_queried& message) {
  const auto found = actors_.find(message.id);
  const bool is_dead = found == actors_.end() || found->second.death;
  const auto doubt = unsilenced_.find(message.id);
  if (!is_dead || doubt == unsilenced_.end()) return answer(out_, message.reply, is_dead);
  objects_.listen(doubt->second, [this, reply = message.reply](const object&) { answer(out_, reply, true); });
}

void supervisor::on(endpoint from, const spec_wanted& message) {
  const auto found = actors_.find(message.id);
  const bool is_known = found != actors_.end() && !found->second.death;
  objects_.send(from, resolved{message.reply, {pack(is_known ? found->second.wanted : std::nullopt)}});
}

void supervisor::on(endpoint, const actors_wanted& message) {
  std::vector<actor_info> all;
  for (auto each = actors_.begin(); each != actors_.end() && all.size() < message.count_max; ++each) {
    const auto& [id, known] = *each;
    if (!known.wanted || (message.only_detached && !known.wanted->spec.detached)) continue;
    const actor_placed now = placement(id, known);
    all.push_back({id, now.job, now.label, known.wanted->spec.name, known.wanted->name.name_space,
                   known.death  ? "dead"
                   : now.worker ? "alive"
                                : "starting",
                   now.worker ? std::vector{now.worker} : std::vector<endpoint>{},
                   known.wanted->spec.max_restarts != 0, known.wanted->spec.detached});
  }
  answer(out_, message.reply, all);
}

void supervisor::on(endpoint from, const wait_probed& message) {
  const auto found = actors_.find(message.point.id);
  if (found == actors_.end() || !found->second.wanted || found->second.death) return;
  const actor_spec& spec = found->second.wanted->spec;
  blockage held_up{"the start of actor " + spec.label};
  for (const argument& each : spec.arguments) {
    if (!each.awaited || each.awaited->is_resolved()) continue;
    held_up.blockers.push_back({wait_kind::result, objects_.source_of(*each.awaited), each.awaited->id});
  }
  if (const std::uint64_t number = found->second.replica) {
    const replica& each = replicas_.at(number);
    if (each.is_up) return;
    const endpoint worker = hosts_.at(each.host).worker;
    held_up.blockers.push_back(
        worker ? wait_point{wait_kind::call, worker, {out_.self(), number}}
               : wait_point{wait_kind::room, out_.local(port::scheduler), {}, spec.needs});
  }
  out_.send(from, wait_explained{message, std::move(held_up)});
}

}  // namespace troupe::detail
