#pragma once

#include <map>
#include <set>

#include "protocol/messages/fencing_lease.hpp"
#include "protocol/messages/restarts.hpp"

namespace troupe::detail {

struct member_list {
  node_id head{};  ///< Empty while the head is away.
  std::set<node_id> members{};
};

struct fencing_lease_tick {};

/// Renews the node's fencing lease while a worker or the launcher depends on it. It asks the head first. If
/// the head is slow to answer, it asks all the members and needs a majority of them.
class fencing_lease {
public:
  fencing_lease(outbox& out, const member_list& known)
      : out_{out}, known_{known}, tick_{out, fencing_lease_time / 6} {}

  void on(endpoint from, const fencing_lease_wanted& message);
  void on(endpoint from, const fencing_lease_released&) { dependents_.erase(from); }
  void on(endpoint from, const fencing_lease_queried& message);
  void on(endpoint from, const fencing_lease_confirmed& message);
  void on(endpoint from, const fencing_lease_tick& message);
  void on(endpoint from, const gone& message);

private:
  void ask();
  void extend(deadline asked_at);

  outbox& out_;
  const member_list& known_;
  std::set<endpoint> dependents_;
  deadline until_{};
  bool awaits_head_ = false;
  std::map<deadline, std::size_t> confirmations_;  ///< By the time of asking.
  ticker<fencing_lease_tick> tick_;
};

}  // namespace troupe::detail
