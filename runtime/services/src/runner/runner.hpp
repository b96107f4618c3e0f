#pragma once

#include <map>

#include "core/calls/caller.hpp"
#include "core/calls/event_log.hpp"
#include "core/recovery/lineage.hpp"

namespace troupe::detail {

/// Makes calls on behalf of this node's processes: those that they left pending when they died, and those
/// whose results were lost. It is an ordinary caller, so these get the same leases, ordering and retries as
/// any call.
class runner final : public service {
public:
  runner(outbox& out, queue_factory actor_queues, bool records_events = false)
      : objects_{out},
        events_{out},
        calls_{objects_, actor_queues, records_events ? &events_ : nullptr},
        lineage_{calls_} {}

  void receive(const frame& in) override;
  bool is_idle() const { return pending_replies_.empty() && lineage_.is_idle() && calls_.is_idle(); }

  void on(endpoint from, const call_inherited& message);
  void on(endpoint from, const value_lost& message);
  void on(endpoint from, const result_cancelled& message);
  void on(endpoint from, const wait_probed& message);
  void on(endpoint from, const cause_wanted& message);
  void on(endpoint from, const process_queried& message);

private:
  /// A call's result, to be forwarded as the value of another endpoint's object.
  struct pending_reply {
    endpoint to;
    object result;
  };

  void reply_later(const object_id& id, pending_reply pending);

  object_table objects_;
  event_log events_;
  caller calls_;
  lineage lineage_;
  std::unordered_map<object_id, pending_reply> pending_replies_;
  std::map<object_id, std::vector<object>> inherited_;  ///< The pending parts of each call.
};

}  // namespace troupe::detail
