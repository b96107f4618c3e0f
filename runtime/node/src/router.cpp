#include "node/router.hpp"

#include "protocol/messages/membership.hpp"

namespace troupe::detail {

void router::route(const frame& message) {
  const bool is_local = message.to.node == self_;
  if (message.kind == kind_of<watch>) {
    // Every lease request watches its job, so repeats are dropped to spare the job's node.
    bool is_repeat = false;
    const bool is_answered = update([&] {
      is_repeat = deaths_.is_watching(message.from, message.to);
      return deaths_.on_watch(message.from, message.to);
    });
    // A service ends only with its node, and this node notices that loss by itself.
    if (is_answered || is_repeat || is_local || message.to.is_service()) return;
  } else if (message.kind == kind_of<gone> && message.from.node != self_) {
    const std::lock_guard lock{mutex_};
    deaths_.on_answered(message.to, message.from);
  }

  if (!is_local) return exits_.to_node(message);
  (message.to.is_service() ? exits_.to_service : exits_.to_process)(message);
}

bool router::update(function_ref<death_watch::notices()> change) {
  std::unique_lock lock{mutex_};
  const death_watch::notices due = change();
  lock.unlock();
  for (const auto& [target, watcher, news] : due) send(target, watcher, news);
  return !due.empty();
}

bool router::is_alive(endpoint target) {
  const std::lock_guard lock{mutex_};
  return deaths_.is_alive(target);
}

void router::on_process_started(endpoint process) {
  const std::lock_guard lock{mutex_};
  deaths_.on_process_started(process);
}

void router::on_process_ended(endpoint process, const std::string& reason) {
  update([&] { return deaths_.on_process_ended(process, reason); });
}

void router::on_node_linked(node_id node) {
  const std::lock_guard lock{mutex_};
  deaths_.on_node_linked(node);
}

void router::on_drain_target_named(node_id node, node_id drain_target) {
  const std::lock_guard lock{mutex_};
  deaths_.on_drain_target_named(node, drain_target);
}

void router::on_node_lost(node_id node) {
  update([&] { return deaths_.on_node_lost(node); });
  tell(port::membership_agent, link_lost{node});
}

}  // namespace troupe::detail
