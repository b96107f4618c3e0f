#pragma once

#include <deque>

#include "core/calls/submit_queue.hpp"
#include "deployments/replica_picker.hpp"

namespace troupe::detail {

struct queues_tick {};

/// One endpoint's calls to one deployment. Each goes straight to a replica as soon as one has room for it.
/// The controller only says where the replicas are, so calls go on without it.
class deployment_queue final : public submit_queue {
public:
  deployment_queue(caller& owner, const object_id& deployment, ticker<queues_tick>& tick);

  void admit(const call_ptr&) override {}
  void advance(const call_ptr& call) override;
  void withdraw(pending_call& call) override;
  void completed(const pending_call& call, endpoint worker, const reply_message& reply) override;
  void take_back(endpoint worker, std::span<const call_ptr> calls) override;
  failure death_of(const pending_call& call, endpoint worker, const gone& death) const override;
  bool may_have_started(const pending_call& call, std::size_t) const override {
    return call.routing.has_started;
  }
  void add_blockers(const pending_call& call, std::vector<wait_point>& points,
                    std::vector<object>& results) const override;

  void on_placed(const deployment_placed& news);
  void on_gone(endpoint worker) { replicas_.remove(worker); }
  void on_tick();
  /// Fails the unfinished calls and all later ones.
  void close(const outcome& result);

private:
  void enqueue(const call_ptr& call);
  void fail_queued(const outcome& result);
  /// `freed` is a replica that may have room now.
  void feed(endpoint freed = {});
  void change_load(std::int64_t change, deadline now);
  void report(deadline now);

  caller& owner_;
  outbox& out_;
  object_id id_;
  ticker<queues_tick>& tick_;
  std::optional<deployment_placed> news_;
  std::optional<outcome> closed_;
  replica_picker replicas_;
  std::deque<call_ptr> queue_;
  std::size_t withdrawn_ = 0;  ///< Calls withdrawn since the queue was last swept.

  std::uint64_t load_ = 0;  ///< The load of the calls that are queued or sent.
  deadline load_changed_at_{};
  double load_seconds_ = 0;  ///< Load integrated over time since the last report.
  deadline reported_at_{};
  bool is_reporting_ = false;
  bool has_reported_stranding_ = false;
  traffic ended_;
};

}  // namespace troupe::detail
