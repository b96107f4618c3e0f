#include <fmt/format.h>

#include "actors/messages/deployments.hpp"

#include "base/machine/machine.hpp"
#include "base/values/blobs.hpp"
#include "core/calls/event_log.hpp"
#include "supervision/creation_spec.hpp"
#include "supervision/forked_job.hpp"
#include "supervision/naming.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail {
namespace {

std::optional<object_id> state_holder(service_client& active, const state_holder_wanted& question) {
  return keeps_records() ? ask_head_registry<std::optional<object_id>>(active, question) : std::nullopt;
}

/// Returns whether `has_come_back` held in time.
bool await_coming_back(function_ref<bool()> has_come_back) {
  const object never_raised = new_signal();
  for (const deadline until = steady::now() + coming_back_time_max; steady::now() < until;
       wait_for({&never_raised, 1}, 1, 50ms)) {
    if (has_come_back()) return true;
  }
  return false;
}

/// Returns false if the actor's manager is lost.
bool kill_if_managed(service_client& active, const object_id& id) try {
  // The answer arrives after the news of the death, so no later call from this process reaches the actor.
  const auto has_recovery = active.ask<std::optional<bool>>(manager_of(id), actor_killed{.id = id});
  // The actor's manager revokes recovery too, but might die before it does.
  if (has_recovery == true) revoke_recovery(active, {.holder = id});
  return true;
} catch (const object_lost_error&) {
  return false;
}

scoped_name name_in(service_client& active, const std::string& name_space, const std::string& name) {
  return {name_space.empty() ? active.job().program : endpoint{}, name_space, name};
}

/// These requests follow this process's own drops and kills, so it never finds an actor that it has ended.
object reference_if_alive(service_client& active, const object_id& id) {
  try {
    object held = id ? active.ask<object>(id.at_owner(port::directory), reference_wanted{.id = id}) : nullptr;
    return held && active.ask<bool>(id.at_owner(supervisor_port), actor_queried{.id = id}) ? held : nullptr;
  } catch (const object_lost_error&) {
    return nullptr;
  }
}

/// Returns once the actor can no longer answer calls, wherever it ran.
void await_death(service_client& active, const object_id& id) {
  const object reply = active.request(id.at_owner(supervisor_port), death_queried{.id = id});
  try {
    get_value(reply, fencing_wait_max);
  } catch (const object_lost_error&) {
    await_fencing(active, id.at_owner(supervisor_port));
  } catch (const timeout_error&) {
    throw timeout_error{
        "the actor that had the name is out of reach, and the head cannot tell whether it has ended"};
  }
}

std::optional<found_actor> find_living(service_client& active, const std::string& name,
                                       const std::string& name_space) {
  for (const std::string& scope :
       name_space.empty() ? std::vector<std::string>{"", default_name_space} : std::vector{name_space}) {
    const name_holder found = swap_name(active, {.name = name_in(active, scope, name)});
    if (object actor = reference_if_alive(active, found.id))
      return found_actor{std::move(actor), found.label, found.traits};
    // An actor that is merely unreachable must not be reported as dead.
    if (found.id) await_death(active, found.id);
  }
  return std::nullopt;
}

void claim_name(service_client& active, const actor_wanted& wanted, bool is_recovery) {
  const actor_spec& spec = wanted.spec;
  for (object_id dead;;) {
    // A stored state must not be left without a recovery spec, should the head fail to store the new one.
    const name_holder holder = swap_name(active, {.name = wanted.name,
                                                  .claim = {wanted.id, spec.label, spec.traits},
                                                  .replacing = dead,
                                                  .is_recovery = is_recovery,
                                                  .keeps_recovery = wanted.keeps_state_on_disk});
    if (holder.id == wanted.id) return;
    if (reference_if_alive(active, holder.id)) {
      throw input_error{
          fmt::format("the name '{}' is taken by an actor of class {}", spec.name, holder.label)};
    }
    await_death(active, dead = holder.id);
  }
}

/// The node keeps the arguments, perhaps of many thousand actors, and only its store can spill.
void store_arguments(std::vector<argument>& arguments) {
  constexpr std::size_t heap_bytes_max = 16 << 10;
  for (argument& each : arguments)
    each.constant =
        shareable(std::move(each.constant), std::max<std::size_t>(heap_bytes_max / arguments.size(), 1024));
}

/// Leaves nothing of the arguments to this node.
void load_arguments(std::vector<argument>& arguments) {
  for (argument& each : arguments) {
    if (each.awaited && each.awaited->id.creator.node == current_process()->self().node)
      each = {get_value(each.awaited)};
    if (each.constant.blob) each.constant = load_blob(each.constant);
  }
}

void detach(service_client& active, const object& actor, const actor_wanted& wanted, bool is_recovery) {
  const endpoint job =
      active.ask<job_terms>(manager_of(actor->id), actor_detached{{}, wanted, actor}).program;
  if (wanted.spec.max_restarts == 0 || !keeps_records()) return;
  const std::string title = fmt::format("{} '{}'", wanted.spec.label, wanted.spec.name);
  try {
    const buffer creation_spec = make_creation_spec(active, wanted.spec, nullptr, title);
    // An empty spec removes the one that a durable predecessor has left.
    if (creation_spec.empty() && (is_recovery || !wanted.keeps_state_on_disk)) return;
    const recovery_registered recovery{{}, {wanted.name, wanted.id, title, host_name()}, creation_spec, job};
    // Nobody waits for a recovery, and another attempt would be no faster.
    ask_head_registry<std::monostate>(active, recovery,
                                      is_recovery ? wait_limit::endless : wait_limit::bounded);
  } catch (const cancelled_error&) {
    // The actor has died already, which its callers will hear.
  } catch (const error&) {
    // A plain kill would drop the stored state, and the spec of a recovery that is to be tried again.
    if (is_recovery || wanted.state) {
      active.ask<std::optional<bool>>(manager_of(actor->id),
                                      actor_killed{.id = actor->id, .keeps_recovery = true});
    } else {
      kill_actor(actor);
    }
    throw;
  }
}

}  // namespace

object start_actor(actor_spec spec) {
  return start_actor(std::move(spec), false);
}

object start_actor(actor_spec spec, bool is_recovery) {
  const auto active = current_process();
  active->require_own(spec.arguments);
  active->require_own(spec.group);
  const job_terms job = spec.job ? terms_of(*spec.job) : active->job();
  // A durable actor outlives the node that makes it, so it belongs to its job's.
  const bool is_made_afar = spec.durable && job.program.node != active->self().node;
  const endpoint manager = is_made_afar ? service_at(job.program.node, supervisor_port)
                                        : active->local(spec.deployment ? controller_port : supervisor_port);
  is_made_afar ? load_arguments(spec.arguments) : store_arguments(spec.arguments);
  const call_origin origin = active->origin_here();
  const group_key key{spec.deployment ? event_kind::deployment : event_kind::actor,
                      spec.label,
                      spec.site,
                      {},
                      origin.parent.group};
  // A private node keeps the calls of all its jobs together.
  const bool has_own_job = keeps_records() && (spec.job || spec.detached);
  object actor = is_made_afar ? active->ask<object>(manager, actor_id_wanted{.group = key.id()}) : nullptr;
  active->with_caller([&](caller& calls) {
    event_log* const events = calls.events();
    if (!actor) actor = calls.objects().create_managed(manager, events ? key.id() : group_id{});
    if (!events) return;
    // The constructor of an actor that outlives this job is recorded in another.
    events->on_made(origin.job.program, key, *actor, origin.parent.call, spec.arguments, !has_own_job);
    if (has_own_job && spec.job) events->on_made(job.program, key, *actor, {}, {}, true);
  });
  actor_wanted wanted{actor->id, job, origin.depth, std::move(spec), {}, actor->made_by};
  wanted.keeps_state_on_disk = wanted.spec.durable && wanted.spec.detached && keeps_records();
  if (wanted.spec.deployment) {
    active->ask<std::monostate>(manager, deployment_wanted{{}, std::move(wanted)});
    return actor;
  }
  if (!wanted.spec.name.empty()) {
    wanted.name = name_in(*active, wanted.spec.name_space, wanted.spec.name);
    claim_name(*active, wanted, is_recovery);
  }
  if (wanted.keeps_state_on_disk) {
    if (const auto stored =
            ask_head_registry<std::optional<stored_state>>(*active, state_wanted{{}, wanted.name})) {
      wanted.state = value_from_bytes(stored->state.text());
      wanted.replies = decode<std::vector<kept_reply>>(value_from_bytes(stored->replies.text()));
    }
  }
  if (wanted.spec.detached) {
    detach(*active, actor, wanted, is_recovery);
    return actor;
  }
  active->send(manager, wanted);
  // The handle must not get out before the request has arrived, since this node could be lost with it.
  if (is_made_afar) active->ask<bool>(manager, actor_queried{.id = actor->id});
  return actor;
}

found_actor look_up_actor(const std::string& name, const std::string& name_space) {
  const auto active = current_process();
  if (auto found = find_living(*active, name, name_space)) return std::move(*found);
  const scoped_name lasting = name_in(*active, name_space.empty() ? default_name_space : name_space, name);
  if (state_holder(*active, {.name = lasting})) {
    std::optional<found_actor> found;
    if (await_coming_back([&] { return (found = find_living(*active, name, name_space)).has_value(); }))
      return std::move(*found);
    throw timeout_error{
        fmt::format("the durable actor '{}' has not come back: the logs of `troupe list jobs` say why. Its "
                    "state is kept for the next that is made with its name and class",
                    name)};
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
  const auto active = current_process();
  active->require_own(actor);
  if (kill_if_managed(*active, actor->id) || is_deployment(actor)) return;
  // The actor has ended with its manager's node, but another may take over its state.
  const bool has_ended = await_coming_back([&] {
    const std::optional<object_id> holder = state_holder(*active, {.former_holder = actor->id});
    return !holder || (*holder && kill_if_managed(*active, *holder));
  });
  if (!has_ended) throw timeout_error{"the durable actor has not come back, so its state cannot be dropped"};
}

}  // namespace troupe::detail
