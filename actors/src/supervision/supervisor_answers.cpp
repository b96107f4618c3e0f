#include <fmt/core.h>

#include "base/resources.hpp"
#include "supervision/missing_arguments.hpp"
#include "supervision/supervisor.hpp"

namespace troupe::detail {

void supervisor::on(endpoint, const actor_queried& message) {
  const auto found = actors_.find(message.id);
  answer(out_, message.reply, found == actors_.end() || !found->second.death);
}

void supervisor::on(endpoint, const death_queried& message) {
  const auto found = actors_.find(message.id);
  const bool is_dead = found == actors_.end() || found->second.death;
  const auto doubt = unfenced_.find(message.id);
  if (!is_dead || doubt == unfenced_.end()) return answer(out_, message.reply, is_dead);
  objects_.listen(doubt->second, [this, reply = message.reply](const object&) { answer(out_, reply, true); });
}

void supervisor::on(endpoint from, const spec_wanted& message) {
  const auto found = actors_.find(message.id);
  const bool is_known = found != actors_.end() && !found->second.death;
  objects_.send(from, resolved{message.reply, {pack(is_known ? found->second.wanted : std::nullopt)}});
}

// What a node manages ends with the node, wherever it runs. A detached actor that may restart is recovered.
void supervisor::on(endpoint, const unmovable_wanted& message) {
  std::vector<std::string> titles;
  for (const auto& [id, known] : actors_) {
    if (!known.wanted || known.death) continue;
    const actor_spec& spec = known.wanted->spec;
    if (spec.detached && spec.max_restarts == 0)
      titles.push_back(fmt::format("the detached actor '{}'", spec.name));
    if (!spec.detached && known.wanted->job.program.node != out_.self().node)
      titles.push_back("actor " + spec.label + ", which was made there");
  }
  answer(out_, message.reply, titles);
}

void supervisor::on(endpoint, const actors_wanted& message) {
  std::vector<actor_info> all;
  for (auto each = actors_.begin(); each != actors_.end() && all.size() < message.count_max; ++each) {
    const auto& [id, known] = *each;
    if (!known.wanted || (message.only_detached && !known.wanted->spec.detached)) continue;
    const actor_placed now = placement(id, known);
    all.push_back({id, now.job, known.wanted->spec.label, known.wanted->spec.name,
                   known.wanted->name.name_space,
                   known.death  ? "dead"
                   : now.worker ? "alive"
                                : "starting",
                   now.worker ? std::vector{now.worker} : std::vector<endpoint>{},
                   known.wanted->spec.max_restarts != 0, known.wanted->spec.detached, known.restarts});
  }
  answer(out_, message.reply, all);
}

std::vector<wait_point> supervisor::blockers_of(const actor& starting) const {
  const actor_spec& spec = starting.wanted->spec;
  std::vector<wait_point> points;
  add_missing_arguments(objects_, spec, points);
  if (starting.replica == 0) return points;
  const endpoint worker = worker_of(starting);
  points.push_back(worker ? wait_point{wait_kind::call, worker, {out_.self(), starting.replica}}
                          : starting.wanted->job.room_for(out_.self(), spec.needs));
  return points;
}

void supervisor::on(endpoint from, const wait_probed& message) {
  const auto found = actors_.find(message.point.id);
  if (found == actors_.end() || !found->second.wanted || found->second.death) return;
  const actor& known = found->second;
  if (known.replica != 0 && replicas_.at(known.replica).is_up) return;
  out_.send(from,
            wait_explained{message, {"the start of " + title_of(known.wanted->spec), blockers_of(known)}});
}

void supervisor::on(endpoint, const cause_wanted& message) {
  answer(out_, message.reply,
         message.point.kind == wait_kind::actor
             ? cause_of(message.point.id).cut()
             : cause{"a request about an actor waits for " + title_of(out_.self())});
}

cause supervisor::cause_of(const object_id& id) const {
  const auto found = actors_.find(id);
  if (found != actors_.end() && found->second.death) return {found->second.death->message};
  if (found == actors_.end() || !found->second.wanted)
    return {"the actor is not known here yet, or has ended"};
  const actor_spec& spec = found->second.wanted->spec;
  const std::string title = title_of(spec);
  if (const endpoint worker = placement(id, found->second).worker)
    return {fmt::format("{} is up on {}", title, title_of(worker)), {{wait_kind::process, worker}}};

  std::vector<wait_point> points = blockers_of(found->second);
  if (points.empty()) return {title + " restarts once the head knows that its last worker has ended"};

  const wait_kind kind = points.front().kind;
  return {title + (kind == wait_kind::result ? " waits for its constructor's arguments"
                   : kind == wait_kind::room ? " waits for " + resource_set{spec.needs}.describe()
                                             : " is being constructed"),
          points};
}

}  // namespace troupe::detail
