#include <fmt/format.h>

#include "deployments/messages.hpp"
#include "install.hpp"
#include "process/session.hpp"
#include "supervision/forked_job.hpp"

namespace troupe::detail {
namespace {

name_scope scope_of(session& active, const std::string& name_space) {
  if (name_space.empty()) return {active.job().program.node, active.job().program};
  return {members(active).front().id, {}, name_space};
}

named_actor swap_name(session& active, const name_scope& scope, const std::string& name,
                      named_actor claim = {}, object_id replacing = {}) {
  return active.ask<named_actor>(scope.keeper(), name_swapped{{}, scope, name, std::move(claim), replacing});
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

void claim_name(session& active, const actor_wanted& wanted) {
  const actor_spec& spec = wanted.spec;
  for (object_id expected;;) {
    const named_actor holder =
        swap_name(active, wanted.scope, spec.name, {wanted.id, spec.label, spec.traits}, expected);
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
  active->require_own(spec.group);
  const endpoint keeper = active->local(spec.deployment ? port::controller : port::supervisor);
  object actor = active->with_objects([&](object_table& objects) { return objects.create_kept(keeper); });
  const job_terms job = spec.job ? terms_of(*spec.job) : active->job();
  actor_wanted wanted{actor->id, job, active->with_objects([&](object_table&) { return active->depth(); }),
                      std::move(spec)};
  if (wanted.spec.deployment) {
    active->ask<std::monostate>(keeper, deployment_wanted{{}, std::move(wanted)});
    return actor;
  }
  if (!wanted.spec.name.empty()) {
    wanted.scope = scope_of(*active, wanted.spec.name_space);
    claim_name(*active, wanted);
  }
  if (wanted.spec.detached) {
    active->ask<job_terms>(keeper, actor_detached{{}, std::move(wanted), actor});
    return actor;
  }
  active->with_objects([&](object_table& objects) { objects.send(keeper, wanted); });
  return actor;
}

found_actor look_up_actor(const std::string& name, const std::string& name_space) {
  const auto active = current_session();
  for (const std::string& scope :
       name_space.empty() ? std::vector<std::string>{"", default_name_space} : std::vector{name_space}) {
    const named_actor found = swap_name(*active, scope_of(*active, scope), name);
    if (object actor = hold_if_alive(*active, found.id)) return {std::move(actor), found.label, found.traits};
  }
  throw input_error{fmt::format(
      "no living actor is named '{}' in {}", name,
      name_space.empty() ? "this job or the default namespace" : "the namespace '" + name_space + "'")};
}

object find_actor_named(const std::string& name, const std::string& name_space, const std::string& label) {
  found_actor found = look_up_actor(name, name_space);
  if (found.label != label)
    throw input_error{fmt::format("the actor '{}' is a {}, not a {}", name, found.label, label)};
  return std::move(found.held);
}

bool is_deployment(const object& actor) {
  return is_deployment(actor->id);
}

void kill_actor(const object& actor) {
  const auto active = current_session();
  active->require_own(actor);
  try {
    // The answer comes behind the news of the death, so no later call of ours can reach the actor.
    active->ask<std::monostate>(keeper_of(actor->id), actor_killed{.id = actor->id});
  } catch (const object_lost_error&) {
    // It has ended with its keeper's node.
  }
}

}  // namespace troupe::detail
