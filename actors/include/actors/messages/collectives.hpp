#pragma once

// A group's coordinator is the process that made it. It introduces the members, and sees none of their data.

#include "protocol/messages/objects.hpp"

namespace troupe::detail {

struct group_rank {
  object_id group{};  ///< Its creator is the coordinator.
  int rank = 0;

  friend auto operator<=>(const group_rank&, const group_rank&) = default;
};

// From a member to the coordinator.

/// Answered with `group_formed` or `membership_ended`.
struct group_joined {
  group_rank member{};
};

/// The sender has given up before it learnt who the others are.
struct group_abandoned {
  object_id group{};
  failure cause{};
};

// From the coordinator to a member.

struct group_formed {
  group_rank to{};
  std::vector<endpoint> members{};
};

/// The member's call has ended, or the group cannot form.
struct membership_ended {
  group_rank to{};
  failure cause{};
};

// Between members.

/// In each round, every member sends one to every other.
struct round_sent {
  group_rank to{};
  int from = 0;
  std::vector<value> parts{};
};

struct member_left {
  group_rank to{};
  int from = 0;
  std::uint64_t rounds = 0;  ///< How many it had received in full. The others can still finish those.
  failure cause{};
};

}  // namespace troupe::detail
