#include <fmt/format.h>

#include "actor_lanes.hpp"
#include "calls/extension.hpp"
#include "process/session.hpp"
#include "supervisor.hpp"

namespace troupe::detail {
namespace {

/// Any use of an actor links this file, and with it this initialiser.
[[maybe_unused]] const bool installed = [] {
  installed_actors = {
      [](caller& owner) -> std::unique_ptr<lane_set> { return std::make_unique<actor_lanes>(owner); },
      [](outbox& out) -> std::unique_ptr<service> { return std::make_unique<supervisor>(out); }};
  return true;
}();

named_actor swap_name(session& active, const std::string& name, named_actor claim, object_id replacing) {
  return active.ask<named_actor>(
      service_at(active.job().node, port::supervisor),
      name_swapped{.job = active.job(), .name = name, .claim = std::move(claim), .replacing = replacing});
}

/// These requests follow this process's own drops and kills, so it never finds an actor that it has ended.
object hold_if_alive(session& active, const object_id& id) {
  try {
    object held = id ? active.ask<object>(id.at_owner(port::directory), hold_wanted{.id = id}) : nullptr;
    return held && active.ask<bool>(id.at_owner(port::supervisor), actor_queried{.id = id}) ? held : nullptr;
  } catch (const object_lost_error&) {
    return nullptr;
  }
}

void claim_name(session& active, const actor_spec& spec, const object_id& id) {
  for (object_id expected;;) {
    const named_actor holder = swap_name(active, spec.name, {id, spec.label}, expected);
    if (holder.id == expected) return;
    if (hold_if_alive(active, holder.id)) {
      throw input_error{
          fmt::format("the name '{}' is taken by an actor of class {}", spec.name, holder.label)};
    }
    expected = holder.id;
  }
}

}  // namespace

object start_actor(actor_spec spec) {
  const auto active = current_session();
  active->require_own(spec.arguments);
  const endpoint keeper = active->local(port::supervisor);
  object actor = active->with_objects([&](object_table& objects) { return objects.create_kept(keeper); });
  if (!spec.name.empty()) claim_name(*active, spec, actor->id);
  active->with_objects([&](object_table& objects) {
    objects.send(keeper, actor_wanted{actor->id, active->job(), active->depth(), std::move(spec)});
  });
  return actor;
}

object find_actor_named(const std::string& name, const std::string& label) {
  const auto active = current_session();
  const named_actor found = swap_name(*active, name, {}, {});
  object actor = hold_if_alive(*active, found.id);
  if (!actor) throw input_error{fmt::format("this job has no living actor named '{}'", name)};
  if (found.label != label)
    throw input_error{fmt::format("the actor '{}' is a {}, not a {}", name, found.label, label)};
  return actor;
}

void kill_actor(const object& actor) {
  const auto active = current_session();
  active->require_own(actor);
  const endpoint keeper = actor->id.at_owner(port::supervisor);
  active->with_objects([&](object_table& objects) { objects.send(keeper, actor_killed{actor->id}); });
  // The answer comes behind the news of the death, so no later call of ours can reach the actor.
  hold_if_alive(*active, actor->id);
}

}  // namespace troupe::detail
