// The calls that a replica set makes on its replicas: the constructor, `reconfigure` and `check_health`.

#include <fmt/core.h>

#include "actors/deployments/options.hpp"
#include "core/calls/call_codec.hpp"
#include "deployments/replica_set.hpp"

namespace troupe::detail {

void replica_set::send(replica& to, control_call what) {
  const actor_spec& spec = wanted_.spec;
  to.doing = what;
  to.control_call_at = out_.now();
  call_header header{.serial = number_, .depth = wanted_.depth, .actor = wanted_.id};
  std::span<const argument> arguments;
  if (what == control_call::construct) {
    header.function = spec.constructor.value_or(no_function);
    header.concurrency = options().max_ongoing;
    header.group = wanted_.group;
    arguments = spec.arguments;
  } else if (what == control_call::configure) {
    header.function = *spec.deployment->reconfigure;
    header.entry = entry_terms::alone;
    arguments = {&*configuration_.content, 1};
    to.configuration = configuration_.number;
  } else {
    header.function = spec.deployment->check_health.value_or(locate_function);
    header.entry = entry_terms::first;
  }
  send_call(objects_, to.worker, header, arguments);
}

void replica_set::on_reply(endpoint worker, const reply_message& reply) {
  const auto found = find(worker);
  if (found == replicas_.end() || found->second.state == phase::draining) return;
  replica& answering = found->second;
  const control_call done = std::exchange(answering.doing, control_call::none);
  answering.control_call_at = out_.now();

  if (reply.status == reply_status::failed && done == control_call::configure &&
      answering.configuration != accepted_.number) {
    if (answering.configuration == configuration_.number) refuse_configuration(failure_in(reply.result));
  } else if (reply.status == reply_status::failed) {
    const std::string cause = fmt::format("its {} failed: {}",
                                          done == control_call::construct   ? "constructor"
                                          : done == control_call::configure ? "configuration"
                                                                            : "health check",
                                          explain_with_trace(failure_in(reply.result)));
    if (has_been_up_) return fail(found, cause, false);
    return end(
        {failure_kind::actor_died, fmt::format("deployment {} did not start: {}", wanted_.spec.label, cause)},
        true);
  }
  if (answering.state == phase::up) return;
  if (configuration_.content && answering.configuration != configuration_.number)
    return send(answering, control_call::configure);
  if (done != control_call::check && wanted_.spec.deployment->check_health)
    return send(answering, control_call::check);
  enter(answering, phase::up);
  has_been_up_ = true;
  failed_starts_ = 0;
}

void replica_set::reconfigure(const deployment_reconfigured& message) {
  const std::string& label = wanted_.spec.label;
  if (death_) return refuse(out_, message.reply, *death_);
  if (!wanted_.spec.deployment->reconfigure)
    return refuse(out_, message.reply, {failure_kind::input, label + " has no method reconfigure"});
  if (reconfigurer_)
    return refuse(out_, message.reply, {failure_kind::overloaded, label + " is being reconfigured already"});
  configuration_ = {configuration_.number + 1, message.configuration, message.copy};
  reconfigurer_ = message.reply;
}

// One replica at a time, so that the others serve, and so that a wrong configuration stops at the first.
void replica_set::roll_out_configuration() {
  if (!configuration_.content) return;
  replica* next = nullptr;
  for (auto& [serial, each] : replicas_) {
    if (each.state != phase::up) continue;
    if (each.doing == control_call::configure) return;
    if (!next && each.configuration != configuration_.number) next = &each;
  }
  if (next && next->doing == control_call::none) send(*next, control_call::configure);
  if (next || count(phase::up) == 0 || !reconfigurer_) return;
  accepted_ = configuration_;
  has_changed_ = true;
  answer(out_, std::exchange(reconfigurer_, {}), std::monostate{});
}

void replica_set::refuse_configuration(const failure& cause) {
  if (reconfigurer_) refuse(out_, std::exchange(reconfigurer_, {}), cause);
  // Replicas that took the new configuration go back to the accepted one, if there is any.
  accepted_.number = configuration_.number + 1;
  configuration_ = accepted_;
}

void replica_set::check_deadlines() {
  const deadline now = out_.now();
  for (auto next = replicas_.begin(); next != replicas_.end();) {
    const auto found = next++;
    replica& each = found->second;
    if (each.state == phase::draining) {
      if (now - each.since >= options().drain_timeout) give_up(found, true);
    } else if ((each.doing == control_call::check ||
                (each.doing == control_call::configure && each.state == phase::up)) &&
               now - each.control_call_at >= options().health_timeout) {
      return fail(found,
                  fmt::format("worker {} did not answer its {} within {:g} s", to_string(each.worker),
                              each.doing == control_call::check ? "health check" : "reconfigure",
                              options().health_timeout.count()),
                  true);
    } else if (each.state == phase::up && each.doing == control_call::none &&
               now - each.control_call_at >= options().health_period) {
      send(each, control_call::check);
    }
  }
}

void replica_set::pass_on_limits() const {
  for (const auto& [serial, each] : replicas_) {
    if (each.worker) out_.send(each.worker, limits_in(options()));
  }
}

}  // namespace troupe::detail
