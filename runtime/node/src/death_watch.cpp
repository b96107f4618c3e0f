#include "node/death_watch.hpp"

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr std::size_t recent_reasons_max = 256;

}  // namespace

gone death_watch::lost_with(node_id node) const {
  const auto drain_target = drain_targets_.find(node);
  if (drain_target == drain_targets_.end()) return {"was lost with node " + to_string(node), true};
  return {"left with node " + to_string(node) + ", which was drained", true, drain_target->second};
}

bool death_watch::is_alive(endpoint target) const {
  if (target.node != self_) return nodes_.contains(target.node);
  return target.is_service() || processes_.contains(target);
}

bool death_watch::is_watching(endpoint watcher, endpoint target) const {
  const auto found = watchers_.find(target);
  return found != watchers_.end() && found->second.contains(watcher);
}

death_watch::notices death_watch::on_watch(endpoint watcher, endpoint target) {
  if (is_alive(target)) {
    const bool ends_with_us = target.node == self_ && target.is_service();
    if (!ends_with_us) watchers_[target].insert(watcher);
    return {};
  }
  if (target.node != self_) return {{target, watcher, lost_with(target.node)}};
  const auto recent = std::ranges::find(recent_reasons_, target, &std::pair<endpoint, std::string>::first);
  return {{target, watcher, {recent == recent_reasons_.end() ? "has ended" : recent->second}}};
}

void death_watch::on_answered(endpoint watcher, endpoint target) {
  const auto found = watchers_.find(target);
  if (found != watchers_.end() && found->second.erase(watcher) > 0 && found->second.empty())
    watchers_.erase(found);
}

death_watch::notices death_watch::on_process_ended(endpoint process, const std::string& reason) {
  processes_.erase(process);
  recent_reasons_.emplace_back(process, reason);
  if (recent_reasons_.size() > recent_reasons_max) recent_reasons_.pop_front();
  forget_watchers([&](endpoint watcher) { return watcher == process; });

  notices due;
  if (const auto found = watchers_.extract(process)) {
    for (const endpoint watcher : found.mapped()) due.push_back({process, watcher, {reason}});
  }
  return due;
}

death_watch::notices death_watch::on_node_lost(node_id node) {
  nodes_.erase(node);
  forget_watchers([&](endpoint watcher) { return watcher.node == node; });

  notices due;
  for (auto found = watchers_.lower_bound({node, 0});
       found != watchers_.end() && found->first.node == node;) {
    for (const endpoint watcher : found->second) due.push_back({found->first, watcher, lost_with(node)});
    found = watchers_.erase(found);
  }
  return due;
}

void death_watch::forget_watchers(function_ref<bool(endpoint)> has_ended) {
  for (auto each = watchers_.begin(); each != watchers_.end();) {
    std::erase_if(each->second, has_ended);
    each = each->second.empty() ? watchers_.erase(each) : std::next(each);
  }
}

}  // namespace troupe::detail
