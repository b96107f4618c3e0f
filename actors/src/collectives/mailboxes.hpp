#pragma once

#include <deque>
#include <map>

#include "actors/messages/collectives.hpp"
#include "core/objects/object_table.hpp"
#include "troupe/detail/group.hpp"

namespace troupe::detail {

/// What one member sends or receives in a round, by rank.
using round_parts = std::vector<std::vector<value>>;

inline group_rank rank_of(const group_ticket& ticket) {
  return {{codec<endpoint>::decode(ticket.coordinator), ticket.serial}, ticket.rank};
}

/// What has arrived for one member.
struct group_mailbox {
  struct peer {
    endpoint at{};
    std::deque<std::vector<value>> unread{};
    std::optional<member_left> departure{};
    bool has_died = false;  ///< It is not known how many rounds it had received.
  };

  /// The ranks whose part of the next round has not arrived.
  std::vector<int> missing() const;
  /// Whether the group has formed and, if the member has sent more rounds than it has taken, the next is
  /// here.
  bool is_ready() const;
  round_parts take_round();

  group_rank self;
  bool ends_with_call = false;
  std::vector<peer> peers;  ///< By rank, with the member itself.
  bool is_formed = false;
  std::uint64_t rounds = 0;  ///< How many have been taken.
  std::optional<failure> closed{};
  object signal{};  ///< Resolved once the mailbox is ready or closed.
};

/// The mailboxes of this process's members. Actors that share a worker may be several members of one group.
class group_mailboxes {
public:
  explicit group_mailboxes(object_table& objects) : objects_{objects} {}

  /// Joins the group.
  std::shared_ptr<group_mailbox> open(const group_ticket& ticket);
  /// Leaves the group, and gives the others `cause`. Does nothing the second time.
  void close(group_mailbox& box, const failure& cause);
  void send_round(group_mailbox& box, round_parts parts);
  /// An object that is resolved once the mailbox is ready or closed.
  object signal_of(group_mailbox& box);

  void on(endpoint from, const group_formed& message);
  void on(endpoint from, const membership_ended& message);
  void on(endpoint from, round_sent message);
  void on(endpoint from, const member_left& message);
  void on(endpoint from, const gone& message);

private:
  std::shared_ptr<group_mailbox> find(const group_rank& member) const;
  /// Call after any change. Closes the mailbox if the round that it waits for cannot be finished.
  void advance(group_mailbox& box);
  void tell_others(const std::vector<endpoint>& members, const group_rank& leaver, std::uint64_t rounds,
                   const failure& cause);

  object_table& objects_;
  std::map<group_rank, std::shared_ptr<group_mailbox>> open_;
};

}  // namespace troupe::detail
