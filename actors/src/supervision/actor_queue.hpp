#pragma once

#include <list>
#include <map>
#include <set>

#include "actors/messages/actors.hpp"
#include "base/recycling_allocator.hpp"
#include "core/calls/submit_queue.hpp"

namespace troupe::detail {

/// One endpoint's calls to one actor. They leave in the order submitted, and go straight to its worker.
class actor_queue final : public submit_queue {
public:
  /// `lasting` lists the endpoint's queues to actors that keep their state on disk.
  actor_queue(caller& owner, const object_id& actor, std::set<const actor_queue*>& lasting)
      : owner_{owner}, actor_{actor}, lasting_{lasting} {}
  actor_queue(actor_queue&&) = delete;
  ~actor_queue() override { lasting_.erase(this); }

  /// Where the calls go.
  const object_id& actor() const { return actor_; }
  bool is_closed() const { return closed_.has_value(); }
  bool is_placed() const { return !title_.empty(); }
  bool is_lasting() const { return lasting_.contains(this); }

  void admit(const call_ptr& call) override;
  void advance(const call_ptr& call) override;
  void on_waiting(const call_ptr& call) override;
  void completed(const pending_call& call, endpoint worker, const reply_message& reply) override;
  void withdraw(pending_call& call) override;
  void take_back(endpoint worker, std::span<const call_ptr> calls) override;
  failure death_of(const pending_call& call, endpoint worker, const gone& death) const override;
  bool may_have_started(const pending_call&, std::size_t earlier) const override {
    return earlier < concurrency_;
  }
  void add_blockers(const pending_call& call, std::vector<wait_point>& points,
                    std::vector<object>& results) const override;

  void on_placed(const actor_placed& news);
  void on_gone(endpoint worker);
  void redirect(const object_id& next) { actor_ = successor = next; }
  /// Fails the unfinished calls and all later ones.
  void close(const outcome& result);

private:
  using call_list = std::list<call_ptr, recycling_allocator<call_ptr>>;

  bool can_send() const;
  void send(call_ptr call);
  /// The greatest number if there is no such call.
  std::uint64_t lowest_unanswered() const;
  std::uint64_t answered_below() const;
  void confirm_if_vacated();
  void feed();
  void feed(call_list& queue);

  caller& owner_;
  object_id actor_;
  std::set<const actor_queue*>& lasting_;
  std::string title_;
  endpoint job_;
  std::size_t concurrency_ = 1;
  /// One queue per calling process, since a node calls on behalf of many and none may hold up another. The
  /// calls of returned graphs share one, which they enter only when they are ready.
  std::map<endpoint, call_list> queues_;
  endpoint worker_;       ///< None while the actor is not up.
  endpoint dead_worker_;  ///< The supervisor may not have heard of this death yet.
  endpoint leaving_;  ///< The worker of a moving actor, which lives until the calls sent to it are answered.
  endpoint sent_to_;
  std::size_t in_flight_ = 0;
  bool has_early_call_ = false;  ///< It may be returned, so no later call may be sent yet.
  bool can_restart_ = false;
  std::optional<outcome> closed_;

  // For a durable actor.
  std::set<std::uint64_t, std::less<>, recycling_allocator<std::uint64_t>> unanswered_;  ///< Those sent.
  std::set<std::uint64_t> unsent_;  ///< Of returned graphs, whose queue is in no order.
  std::uint64_t latest_serial_ = 0;
  std::size_t in_doubt_ = 0;        ///< Calls that a dead worker had, which are sent again one by one.
  bool has_heavy_replies_ = false;  ///< The keeper still has replies that should not wait for the next call.
};

}  // namespace troupe::detail
