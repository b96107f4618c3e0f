#include "collectives/mailboxes.hpp"

#include <algorithm>
#include <ranges>

#include "collectives/causes.hpp"
#include "protocol/messages/store.hpp"

namespace troupe::detail {

std::vector<int> group_mailbox::missing() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < std::ssize(peers); ++rank) {
    if (peers[rank].unread.empty()) ranks.push_back(rank);
  }
  return ranks;
}

bool group_mailbox::is_ready() const {
  const auto has_sent = [](const peer& each) { return !each.unread.empty(); };
  return is_formed && (!has_sent(peers[self.rank]) || std::ranges::all_of(peers, has_sent));
}

round_parts group_mailbox::take_round() {
  round_parts parts;
  for (peer& each : peers) {
    parts.push_back(std::move(each.unread.front()));
    each.unread.pop_front();
  }
  ++rounds;
  return parts;
}

std::shared_ptr<group_mailbox> group_mailboxes::open(const group_ticket& ticket) {
  const group_rank self = rank_of(ticket);
  if (open_.contains(self))
    throw input_error{member_that(self.rank, "has joined before, so a second call cannot").message};
  objects_.watch(self.group.creator);
  objects_.send(self.group.creator, group_joined{self});
  return open_[self] = std::make_shared<group_mailbox>(
             group_mailbox{self, ticket.ends_with_call, std::vector<group_mailbox::peer>(ticket.size)});
}

void group_mailboxes::close(group_mailbox& box, const failure& cause) {
  if (box.closed) return;
  box.closed = cause;
  std::vector<endpoint> members;
  for (group_mailbox::peer& each : box.peers) {
    members.push_back(each.at);
    each.unread.clear();
  }
  box.is_formed ? tell_others(members, box.self, box.rounds, cause)
                : objects_.send(box.self.group.creator, group_abandoned{box.self.group, cause});
  if (box.signal) objects_.resolve(std::exchange(box.signal, {}), {});
  open_.erase(box.self);
}

void group_mailboxes::tell_others(const std::vector<endpoint>& members, const group_rank& leaver,
                                  std::uint64_t rounds, const failure& cause) {
  for (int rank = 0; rank < std::ssize(members); ++rank) {
    if (rank != leaver.rank)
      objects_.send(members[rank], member_left{{leaver.group, rank}, leaver.rank, rounds, cause});
  }
}

void group_mailboxes::send_round(group_mailbox& box, round_parts parts) {
  const auto& [group, own] = box.self;
  const auto size = static_cast<int>(box.peers.size());
  // Each member starts with its successor, so that they do not all send to the same one first.
  for (int rank = (own + 1) % size; rank != own; rank = (rank + 1) % size)
    objects_.send(box.peers[rank].at, round_sent{{group, rank}, own, std::move(parts[rank])});
  box.peers[own].unread.push_back(std::move(parts[own]));
}

object group_mailboxes::signal_of(group_mailbox& box) {
  object signal = box.signal = objects_.create();
  advance(box);
  return signal;
}

void group_mailboxes::advance(group_mailbox& box) {
  if (!box.signal) return;
  const bool is_ready = box.is_ready();
  for (const group_mailbox::peer& each : box.peers) {
    if (each.departure && (each.has_died ? !is_ready : each.departure->rounds <= box.rounds))
      return close(box, each.departure->cause);
  }
  if (is_ready) objects_.resolve(std::exchange(box.signal, {}), {});
}

std::shared_ptr<group_mailbox> group_mailboxes::find(const group_rank& member) const {
  const auto found = open_.find(member);
  return found == open_.end() ? nullptr : found->second;
}

void group_mailboxes::on(endpoint, const group_formed& message) {
  const auto box = find(message.to);
  // This message has crossed a `group_abandoned`, which came too late to stop the others.
  if (!box) return tell_others(message.members, message.to, 0, member_that(message.to.rank, "has given up"));
  box->is_formed = true;
  for (std::size_t rank = 0; const endpoint each : message.members) {
    box->peers.at(rank++).at = each;
    objects_.watch(each);
  }
  advance(*box);
}

void group_mailboxes::on(endpoint, const membership_ended& message) {
  if (const auto box = find(message.to)) close(*box, message.cause);
}

void group_mailboxes::on(endpoint, round_sent message) {
  const auto box = find(message.to);
  if (!box) return;
  outbox& out = objects_.out();
  for (const value& each : message.parts) {
    if (is_stored_elsewhere(each, out.self().node))
      out.send(out.local(port::store), blob_expected{each.blob->id, each.size});
  }
  box->peers.at(message.from).unread.push_back(std::move(message.parts));
  advance(*box);
}

void group_mailboxes::on(endpoint, const member_left& message) {
  const auto box = find(message.to);
  if (!box) return;
  box->peers.at(message.from).departure = message;
  advance(*box);
}

void group_mailboxes::on(endpoint from, const gone& message) {
  // Closing a mailbox erases it, so the loop is over a copy.
  for (const auto& [self, box] : std::map{open_}) {
    for (int rank = 0; rank < std::ssize(box->peers); ++rank) {
      group_mailbox::peer& each = box->peers[rank];
      if (each.at != from || each.departure) continue;
      each.departure = {.cause = member_died(rank, message)};
      each.has_died = true;
    }
    if (from == self.group.creator && (box->ends_with_call || !box->is_formed))
      close(*box, {failure_kind::other, "the process that made the group " + message.reason});
    advance(*box);
  }
}

}  // namespace troupe::detail
