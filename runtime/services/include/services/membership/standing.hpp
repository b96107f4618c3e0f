#pragma once

#include <map>
#include <set>

#include "protocol/messages/standing.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// The members as a node knows them.
struct roster {
  node_id head{};  ///< None while it is away.
  std::set<node_id> members{};
};

struct standing_tick {};

/// Keeps up the node's standing while any worker depends on it. It asks the head, and when that is slow to
/// answer, all the members, of which it takes a majority.
class standing {
public:
  standing(outbox& out, const roster& known) : out_{out}, known_{known}, tick_{out, standing_time / 6} {}

  void on(endpoint from, const standing_wanted& message);
  void on(endpoint from, const standing_queried& message);
  void on(endpoint from, const standing_confirmed& message);
  void on(endpoint from, const standing_tick& message);
  void on(endpoint from, const gone& message);

private:
  void ask();
  void extend(deadline asked_at);

  outbox& out_;
  const roster& known_;
  std::set<endpoint> dependents_;
  deadline until_{};
  bool awaits_head_ = false;
  std::map<deadline, std::size_t> confirmations_;  ///< By the time of asking.
  ticker<standing_tick> tick_;
};

}  // namespace troupe::detail
