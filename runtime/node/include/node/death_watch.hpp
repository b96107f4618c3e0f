#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// Tracks the watches (Erlang's monitors) that pass through this node. Each is answered when its target ends:
/// by the target's node if a process ends, and by the watcher's node if the target's whole node is lost.
class death_watch {
public:
  struct notice {
    endpoint target;
    endpoint watcher;
    gone news;
  };
  using notices = std::vector<notice>;

  explicit death_watch(node_id self) : self_{self} {}

  void on_process_started(endpoint process) { processes_.insert(process); }
  void on_node_linked(node_id node) { nodes_.insert(node); }
  void on_drain_target_named(node_id node, node_id drain_target) { drain_targets_[node] = drain_target; }
  bool is_alive(endpoint target) const;
  bool is_watching(endpoint watcher, endpoint target) const;

  /// Records a `watch`. If no notice is returned and the target is remote, the caller must forward the watch.
  notices on_watch(endpoint watcher, endpoint target);
  /// Forgets a watch that another node has answered with `gone`.
  void on_answered(endpoint watcher, endpoint target);

  notices on_process_ended(endpoint process, const std::string& reason);
  notices on_node_lost(node_id node);

private:
  gone lost_with(node_id node) const;
  void forget_watchers(function_ref<bool(endpoint)> has_ended);

  node_id self_;
  std::set<endpoint> processes_;
  std::set<node_id> nodes_;
  std::map<node_id, node_id> drain_targets_;
  std::map<endpoint, std::set<endpoint>> watchers_;  ///< By target.
  /// Why recent processes ended. A caller's `watch` can arrive after the crash that its first call causes.
  std::deque<std::pair<endpoint, std::string>> recent_reasons_;
};

}  // namespace troupe::detail
