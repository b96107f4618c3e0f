#pragma once

// An explanation visits the same wait points as a deadlock probe, but every endpoint answers, in words.

#include "protocol/messages/objects.hpp"
#include "protocol/messages/waits.hpp"

namespace troupe::detail {

/// Of the things that one point waits for, only so many are followed.
inline constexpr std::size_t causes_followed_max = 3;

struct cause {
  std::string text{};  ///< A sentence; empty for a point that only leads to others.
  std::vector<wait_point> next{};
  /// With no `next`: nothing that is under way will end this.
  bool is_stuck = false;
  /// Something besides `next` may end it, such as a time limit.
  bool has_hope = false;

  /// Keeps only the first `causes_followed_max` points.
  cause&& cut() && {
    has_hope = has_hope || next.size() > causes_followed_max;
    next.resize(std::min(next.size(), causes_followed_max));
    return std::move(*this);
  }
};

/// To the point's endpoint. Answered with a `cause`.
struct cause_wanted {
  object_id reply{};
  wait_point point{};
};

struct explanation {
  struct line {
    int depth = 0;
    std::string text{};
  };

  std::vector<line> lines{};
  bool is_stuck = false;  ///< Every chain of causes ends in something stuck.

  /// Each line is indented under the one that it explains.
  std::string text(int depth = 0) const;
};

/// To any node's explainer. Answered with an `explanation`.
struct explanation_wanted {
  object_id reply{};
  wait_point point{};
  std::chrono::milliseconds wait_limit = 2s;  ///< For each endpoint's answer.
};

struct listed_call {
  object_id id{};
  std::string name{};
  std::string state{};  ///< `waiting` for arguments, `queued`, `sent` or `running`.
  std::int64_t age_ns = 0;
};

struct process_activity {
  int pid = 0;
  std::vector<listed_call> running{};
  std::vector<listed_call> unfinished{};  ///< The oldest of its own calls.
  std::size_t unfinished_count = 0;
};

/// To a process or a runner. Answered with a `process_activity`.
struct process_queried {
  object_id reply{};
  endpoint job{};
};

/// To a process. Answered with text.
struct stacks_wanted {
  object_id reply{};
};

/// Such as `1.5 s` or `12 min`.
std::string duration_text(std::chrono::nanoseconds time);
/// Such as `worker 1a2b3c4d.w3`.
std::string title_of(endpoint which);

}  // namespace troupe::detail
