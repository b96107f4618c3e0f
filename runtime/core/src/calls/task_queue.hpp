#pragma once

#include <vector>

#include "calls/ready_calls.hpp"
#include "core/calls/submit_queue.hpp"
#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

class task_queues;

/// The tasks of one caller that need the same resources. It leases as many workers as it can keep busy, and
/// keeps about a millisecond of work in flight to each. A task that lacks only the result of the last one
/// sent to a worker is sent ahead, so that a chain costs no round trip for each link.
class task_queue final : public submit_queue {
public:
  /// `pattern` is the template for this queue's lease requests.
  task_queue(caller& owner, task_queues& siblings, lease_wanted pattern, object group);

  bool serves(const call& what, const call_origin& origin) const;
  bool is_unused() const {
    return unfinished_ + calls_completed == 0 && leases_.empty() && requests_.empty();
  }

  void admit(const call_ptr& call) override;
  void advance(const call_ptr& call) override;
  void on_waiting(const call_ptr& call) override;
  void completed(const pending_call& call, endpoint worker, const reply_message& reply) override;
  void on_suspended(const pending_call& call, endpoint worker, const reply_message& reply) override;
  void take_back(endpoint worker, std::span<const call_ptr> calls) override;
  failure death_of(const pending_call& call, endpoint worker, const gone& death) const override;
  void describe(call& what) const override;
  void add_blockers(const pending_call& call, std::vector<wait_point>& points,
                    std::vector<object>& results) const override;

  void on_granted(const lease_granted& message);
  void on_refused(const lease_refused& message);
  void on_contended(endpoint worker);
  void on_gone(endpoint worker, const gone& death);
  void on_tick();
  void feed();
  /// Fails the queued calls, and gives back the idle leases, whose workers would otherwise be killed.
  void abandon(const outcome& result);

private:
  struct lease {
    endpoint worker;
    std::size_t in_flight = 0;
    std::size_t window = 1;
    std::uint32_t calls_sent = 0;
    bool used = true;    ///< Since the last tick.
    bool spent = false;  ///< It has had all the calls that it may.
    bool contended = false;
    bool has_suspended_tasks = false;
    int ticks_contended = 0;
    const pending_call* last_sent = nullptr;  ///< Null unless it is still in flight.

    bool takes_calls() const;
  };

  lease* find(endpoint worker);
  lease* least_loaded();
  void fail_queued(const outcome& result);
  void back_off(const failure& refusal);
  void send(call_ptr call, lease& held);
  void send_ahead();
  pending_call* follower_of(const pending_call& sent) const;
  void request_leases();
  void state_backlog();
  void withdraw_requests();
  void release(lease& held, const pending_call& call, std::int64_t duration_ns);
  void give_back(const lease& held);
  void give_back_if(function_ref<bool(const lease&)> is_spare);

  caller& owner_;
  task_queues& siblings_;
  outbox& out_;
  lease_wanted pattern_;
  object group_;
  /// Set for GPU tasks, since a worker may keep GPU state, and for spread tasks, which need new leases.
  bool one_call_per_lease_;
  ready_calls queue_;
  std::vector<lease> leases_;
  std::vector<lease_key> requests_;
  backlog_stated stated_;
  std::size_t unfinished_ = 0;  ///< Calls that still point here.
  int failed_starts_ = 0;
  int backoff_left_ = 0;  ///< Ticks until a queue that has a lease may ask for another.
  int ticks_after_memory_kill_ = 0;
  bool has_told_of_backoff_ = false;
};

}  // namespace troupe::detail
