#include "membership/membership.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

/// How long a new head waits for its members before it is ready, and before it counts them as lost.
constexpr auto readiness_time = 3s;
constexpr auto return_time = 10s;
constexpr auto noting_interval = 500ms;
/// An announcement costs two messages for each member, so joins are announced together, at intervals that
/// grow with the cluster. That bounds the head's messages for each second, however many nodes join.
constexpr auto admission_time_per_member = 2ms;
constexpr std::chrono::milliseconds admission_interval_max = 5s;

std::string_view host_in(std::string_view address) {
  return address.substr(0, address.rfind(':'));
}

}  // namespace

membership::membership(outbox& out, environment_hooks& head) : out_{out}, head_{head} {
  for (const auto& [node, folder_id, is_known_to_all] : head_.remembered())
    enter({{node, awaited}, is_known_to_all ? 0U : 1U, 0, 0, folder_id, false, is_known_to_all});
}

void membership::enter(entry added) {
  // Copies of one disk have the same folder ids, so the hosts must match too.
  for (entry& each : entries_) {
    each.has_ended |= added.folder_id != node_id{} && each.folder_id == added.folder_id &&
                      host_in(each.node.address) == host_in(added.node.address);
  }
  entry& placed = entries_.emplace_back(std::move(added));
  by_id_[placed.node.id] = &placed;
}

void membership::receive(const frame& in) {
  if (dispatch<fencing_lease_queried, member_queried>(*this, in)) return;
  dispatch<member_list_seen, join_wanted, join_finished, return_wanted, status_wanted, drain_wanted,
           drain_ended, growth_offered, growth_lapsed, revocations_changed, gone, node_left, return_refused,
           link_missing, fencing_awaited, dismissal_wanted, cluster_stopped, membership_reminder>(*this, in);
  settle();
}

void membership::on(endpoint from, const join_wanted& message) {
  try {
    if (is_stopping_) throw error{"the cluster is stopping"};
    if (find(from.node)) throw error{"another node drew the same id: start this one again"};
    head_.remember({message.self, message.folder_id});
  } catch (const error& cause) {
    return refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
  enter({{message.self, linking}, 0, 0, 0, message.folder_id});
  std::vector<member> to_dial;
  for (entry& each : entries_) {
    if (each.node.id == from.node) continue;
    // An earlier head has ended, because the folder's lock allows only one head at a time.
    each.has_ended =
        each.has_ended || (each.state == awaited && (each.node.head || head_.has_ended(each.node)));
    if (each.has_ended) lose(each);
    if (each.state < lost && !message.self.head) to_dial.push_back(each.node);
  }
  out_.send(service_at(from.node, port::membership_agent), watch{});
  answer(out_, message.reply, to_dial);
}

void membership::on(endpoint, const member_queried& message) {
  const entry* const found = find(message.node);
  answer(out_, message.reply, found && found->state <= alive);
}

void membership::on(endpoint from, const join_finished& message) {
  entry* const joined = find(from.node);
  if (!joined || joined->state != linking) return;
  spdlog::info("node {} at {} joined", to_string(from.node), joined->node.address);
  if (!joined->node.head) {
    joiners_.emplace_back(from.node, message.reply);
    if (out_.now() >= next_admission_) return admit_joiners();
    if (joiners_.size() == 1)
      remind_in(std::chrono::ceil<std::chrono::milliseconds>(next_admission_ - out_.now()));
    return;
  }
  admit({&joined, 1});
  if (count(awaited) == 0) return answer(out_, message.reply, std::monostate{});
  own_request_ = message.reply;
  own_request_due_ = remind_in(readiness_time);
  returns_due_ = remind_in(return_time);
}

void membership::admit_joiners() {
  std::vector<entry*> newcomers;
  for (const auto& [node, reply] : joiners_) {
    if (entry* const each = find(node); each && each->state == linking) newcomers.push_back(each);
  }
  admit(newcomers);
  for (entry* const each : newcomers) each->joined_in = generation_;
  for (const auto& [node, reply] : std::exchange(joiners_, {})) answer(out_, reply, std::monostate{});
  next_admission_ =
      out_.now() + std::min(admission_time_per_member * std::ssize(entries_), admission_interval_max);
}

void membership::on(endpoint from, const return_wanted&) {
  entry* const back = find(from.node);
  if (!back || back->state == dead || back->has_ended || is_stopping_)
    return out_.send(from, node_dismissed{!is_stopping_});
  spdlog::info("node {} at {} is back", to_string(from.node), back->node.address);
  out_.send(from, watch{});
  admit({&back, 1});
}

void membership::admit(std::span<entry* const> newcomers) {
  member_list_changed news;
  for (entry* const each : newcomers) {
    // It gets the whole list in place of the news.
    each->state = linking;
    news.members.present.push_back(each->node);
  }
  announce(std::move(news), newcomers);
  member_list_changed whole{generation_, true, {}, drain_targets_, revoked_};
  for (const entry& each : entries_) {
    if (each.state == alive || each.state == awaited) whole.members.present.push_back(each.node);
  }
  const value body = pack(whole);
  for (const entry* const each : newcomers) tell(each->node.id, body);
}

void membership::take_notes_soon() {
  if (notes_due_ == never) notes_due_ = remind_in(noting_interval);
}

void membership::note_who_is_known() try {
  notes_due_ = never;
  if (is_stopping_ || count(lost) > 0 || !is_seen_by_all(generation_)) return;
  for (entry& each : entries_) {
    if (each.state == alive && !std::exchange(each.is_known_to_all, true))
      head_.remember({each.node, each.folder_id, true});
  }
} catch (const error& cause) {
  spdlog::error("{}", cause.what());
}

void membership::tell(node_id node, const value& news) {
  out_.post({kind_of<member_list_changed>,
             out_.self(),
             service_at(node, port::membership_agent),
             {},
             news.bytes.span()});
}

void membership::announce(member_list_changed news, std::span<entry* const> newcomers) {
  news.generation = ++generation_;
  const value body = pack(news);
  for (const entry& each : entries_) {
    if (each.state == alive) tell(each.node.id, body);
  }
  for (entry* const each : newcomers) each->state = alive;
  head_.on_states([this] { return states(); });
}

void membership::on(endpoint from, const member_list_seen& message) {
  if (entry* const reader = find(from.node)) reader->seen = message.generation;
  take_notes_soon();
}

bool membership::is_seen_by_all(std::uint64_t generation) const {
  return std::ranges::none_of(entries_, [&](const entry& each) {
    return (each.state == alive || each.state == awaited) && each.seen < generation;
  });
}

void membership::on(endpoint from, const fencing_lease_queried& message) {
  const entry* const asker = find(from.node);
  if (asker && asker->state == alive) out_.send(from, fencing_lease_confirmed{message.asked_at});
}

void membership::on(endpoint, const status_wanted& message) {
  judge();
  answer(out_, message.reply, states());
}

void membership::on(endpoint, const drain_wanted& message) {
  entry* const drained = find(message.node);
  try {
    if (!drained || drained->state != alive) throw error{"node " + to_string(message.node) + " is not alive"};
    member changed = drained->node;
    changed.is_draining = message.is_draining;
    changed.drain = message.terms;
    describe_anew(*drained, std::move(changed));
  } catch (const error& cause) {
    return refuse(out_, message.reply, {failure_kind::other, cause.what()});
  }
  answer(out_, message.reply, std::monostate{});
}

void membership::on(endpoint, const drain_ended& message) {
  entry* const drained = find(message.node);
  if (!drained || drained->state != alive || !drained->node.drain ||
      drained->node.drain->asked_ns != message.asked_ns)
    return;
  member changed = drained->node;
  changed.drain.reset();
  describe_anew(*drained, std::move(changed));
}

void membership::on(endpoint from, const growth_offered& message) {
  if (autoscaler_ && autoscaler_ != from)
    return refuse(out_, message.reply, {failure_kind::other, "the cluster has another autoscaler"});
  const bool is_new = !std::exchange(autoscaler_, from);
  if (is_new) out_.send(from, watch{});
  const entry* const own = find(out_.self().node);
  if (is_new || (own && own->node.growth.has_value() != message.size.has_value())) offer_growth(message.size);
  answer(out_, message.reply, std::monostate{});
}

void membership::on(endpoint, const growth_lapsed&) {
  if (!autoscaler_ && out_.now() >= growth_lapses_at_) offer_growth(std::nullopt);
}

void membership::offer_growth(const std::optional<resource_set>& size) {
  entry* const own = find(out_.self().node);
  if (!own) return;
  own->node.growth = size;
  announce({.members = {{own->node}}});
}

void membership::describe_anew(entry& changed, member node) {
  head_.remember({node, changed.folder_id, changed.is_known_to_all});
  changed.node = std::move(node);
  announce({.members = {{changed.node}}});
}

void membership::on(endpoint, const revocations_changed& message) {
  revoked_ = message.serials;
  announce({.revoked = revoked_});
}

void membership::settle() {
  judge();
  std::erase_if(to_dismiss_, [&](node_id node) {
    const entry* const leaving = find(node);
    if (leaving && !is_seen_by_all(leaving->dismissed_in)) return false;
    out_.send(service_at(node, port::membership_agent), node_dismissed{});
    return true;
  });
  if (own_request_ &&
      (out_.now() >= own_request_due_ || (is_stopping_ ? count(alive) == 1 : count(awaited) == 0)))
    answer(out_, std::exchange(own_request_, {}), std::monostate{});
}

deadline membership::remind_in(std::chrono::milliseconds delay) {
  const deadline due = out_.now() + delay;
  out_.remind(delay, membership_reminder{});
  return due;
}

membership::entry* membership::find(node_id node) {
  const auto found = by_id_.find(node);
  return found == by_id_.end() ? nullptr : found->second;
}

std::size_t membership::count(member_state state) const {
  return static_cast<std::size_t>(std::ranges::count(entries_, state, &entry::state));
}

std::vector<member_status> membership::states() const {
  std::vector<member_status> nodes;
  for (const member_status& each : entries_) {
    if (each.state == linking) continue;
    nodes.push_back(each);
    nodes.back().node.head = each.node.id == out_.self().node;
  }
  std::ranges::stable_partition(nodes, [](const member_status& each) { return each.node.head; });
  return nodes;
}

}  // namespace troupe::detail
