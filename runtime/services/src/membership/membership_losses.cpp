// How the membership decides that a lost node is dead.

#include <spdlog/spdlog.h>

#include <algorithm>

#include "membership/membership.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t dead_remembered_max = 100;
/// A killed process closes its sockets a moment before it has ended.
constexpr auto exit_time = 50ms;
/// Allows for clocks that run at different rates.
constexpr auto fencing_time = fencing_lease_time + fencing_lease_time / 10;
/// If a link broke because one of its nodes failed, the head notices that failure within this time.
constexpr auto blaming_time = 5500ms;
constexpr auto stopping_time = 5s;
/// Work that waits for a new host outlasts a restart of the autoscaler.
constexpr auto autoscaler_grace = 60s;

}  // namespace

void membership::on(endpoint from, const gone& message) {
  if (from == autoscaler_) {
    autoscaler_ = {};
    growth_lapses_at_ = out_.now() + autoscaler_grace;
    out_.remind(autoscaler_grace + 1s, growth_lapsed{});
  }
  if (message.with_node) {
    if (entry* const missing = find(from.node)) lose(*missing);
    return;
  }
  while (const auto awaited_by = silences_awaited_.extract(from))
    answer(out_, awaited_by.mapped(), std::monostate{});
}

void membership::on(endpoint from, const node_left& message) {
  answer(out_, message.reply, std::monostate{});
  entry* const leaving = find(from.node);
  if (!leaving) return;
  leaving->has_ended = true;
  lose(*leaving);
}

void membership::lose(entry& missing) {
  if (missing.state >= lost) return;
  spdlog::warn("node {} at {} has gone", to_string(missing.node.id), missing.node.address);
  // A node that never finished joining has run nothing, so it needs no fencing.
  missing.has_ended |= missing.state == linking;
  missing.state = lost;
  announce({.members = {.absent = {missing.node.id}}});
  last_loss_in_ = generation_;
  verdict_due_ = never;
  remind_in(exit_time);
}

// A member that has heard of a loss stops confirming that node's fencing lease, and ends the actors that it
// ran for that node. So all lost nodes are judged together, once every other member has heard.
void membership::judge() {
  if (last_loss_in_ == 0 || !is_seen_by_all(last_loss_in_)) return;
  bool have_all_ended = true;
  for (entry& each : entries_) {
    if (each.state != lost) continue;
    each.has_ended = each.has_ended || head_.has_ended(each.node);
    have_all_ended = have_all_ended && each.has_ended;
  }
  if (!have_all_ended) {
    if (!has_majority()) return;
    if (verdict_due_ == never) verdict_due_ = remind_in(fencing_time);
    if (out_.now() < verdict_due_) return;
  }
  last_loss_in_ = 0;
  for (entry& each : entries_) {
    if (each.state == lost) declare_dead(each);
  }
  while (count(dead) > dead_remembered_max) {
    const auto oldest = std::ranges::find(entries_, dead, &entry::state);
    by_id_.erase(oldest->node.id);
    drain_targets_.erase(oldest->node.id);
    entries_.erase(oldest);
  }
  head_.on_states([this] { return states(); });
}

// A tie goes to the head, as the lost nodes need more than half. Members they never heard of do not count.
bool membership::has_majority() const {
  std::ptrdiff_t against = 0;
  std::uint64_t known_to_them = generation_;
  for (const entry& each : entries_) {
    if (each.state != lost || each.has_ended) continue;
    ++against;
    known_to_them = std::min(known_to_them, each.seen);
  }
  return against <= std::ranges::count_if(entries_, [&](const entry& each) {
           return each.state == alive && each.joined_in <= known_to_them;
         });
}

void membership::declare_dead(entry& ended) {
  ended.state = dead;
  take_notes_soon();
  head_.forget(ended.node.id);
  std::erase_if(silences_awaited_, [&](const auto& each) {
    if (each.first.node == ended.node.id) answer(out_, each.second, std::monostate{});
    return each.first.node == ended.node.id;
  });
}

void membership::on(endpoint, const return_refused& message) {
  const entry* const back = find(message.node);
  if (!back || back->state != lost || has_majority() || is_stopping_) return;
  spdlog::warn("it is this head that was out of reach");
  head_.replace_head();
}

void membership::on(endpoint, const fencing_awaited& message) {
  const entry* const home = find(message.target.node);
  if (!home || home->state == dead) return answer(out_, message.reply, std::monostate{});
  silences_awaited_.emplace(message.target, message.reply);
  if (home->state == alive) out_.send(message.target, watch{});
}

void membership::on(endpoint from, const link_missing& message) {
  missing_links_.insert(std::minmax(from.node, message.node));
  expulsions_due_ = remind_in(blaming_time);
}

// Each round expels the node that lacks the most links, the newest on a tie. It restarts and links to all.
void membership::expel_until_all_are_linked() {
  const auto state_of = [&](node_id node) { return find(node) ? find(node)->state : dead; };
  for (;;) {
    std::erase_if(missing_links_, [&](const std::pair<node_id, node_id>& each) {
      return state_of(each.first) >= lost || state_of(each.second) >= lost;
    });
    std::map<node_id, int> lacking;
    for (const auto& [a, b] : missing_links_) {
      if (state_of(a) != alive || state_of(b) != alive) continue;
      ++lacking[a];
      ++lacking[b];
    }
    if (lacking.empty()) break;
    const auto worst = std::ranges::max_element(lacking, {}, [&](const auto& each) {
      return std::pair{each.second, find(each.first)->joined_in};
    });
    spdlog::warn("node {} cannot reach {} of the others", to_string(worst->first), worst->second);
    lose(*find(worst->first));
  }
  expulsions_due_ = missing_links_.empty() ? never : remind_in(blaming_time);
}

void membership::on(endpoint, const membership_reminder&) {
  if (out_.now() >= returns_due_) {
    returns_due_ = never;
    for (entry& each : entries_) {
      if (each.state == awaited) lose(each);
    }
  }
  if (!joiners_.empty() && out_.now() >= next_admission_) admit_joiners();
  if (out_.now() >= notes_due_) note_who_is_known();
  if (out_.now() >= expulsions_due_) expel_until_all_are_linked();
}

void membership::on(endpoint, const dismissal_wanted& message) {
  entry* const leaving = find(message.node);
  if (!leaving || leaving->state == dead) return answer(out_, message.reply, std::monostate{});
  if (leaving->state != alive) {
    if (message.drain_target != node_id{}) {
      return refuse(
          out_, message.reply,
          {failure_kind::other, "node " + to_string(message.node) + " was lost while it was being drained"});
    }
    leaving->has_ended = true;
    lose(*leaving);
    return answer(out_, message.reply, std::monostate{});
  }
  silences_awaited_.emplace(service_at(message.node, port::membership_agent), message.reply);
  if (message.drain_target != node_id{}) drain_targets_[message.node] = message.drain_target;
  announce({.drain_targets = drain_targets_});
  leaving->dismissed_in = generation_;
  to_dismiss_.insert(message.node);
}

void membership::on(endpoint, const cluster_stopped& message) {
  is_stopping_ = true;
  own_request_ = message.reply;
  own_request_due_ = remind_in(stopping_time);
  for (const entry& each : entries_) {
    head_.forget(each.node.id);
    if (each.state <= alive && each.node.id != out_.self().node)
      out_.send(service_at(each.node.id, port::membership_agent), node_dismissed{});
  }
}

}  // namespace troupe::detail
