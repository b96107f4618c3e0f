#pragma once

#include <map>

#include "core/objects/object_table.hpp"
#include "protocol/messages/head.hpp"

namespace troupe::detail {

struct drainer_tick {};

/// Waits until a node with `drain_terms` has no work left, moves its objects to another node, and stops it.
/// The terms are stored with the member, so a new head resumes the previous head's drains.
class drainer final : public service {
public:
  drainer(outbox& out, std::vector<port> extensions)
      : out_{out}, extensions_{std::move(extensions)}, objects_{out}, tick_{out, 100ms} {}

  void receive(const frame& in) override;

  void on(endpoint from, states_changed message);
  void on(endpoint from, const drain_queried& message);
  void on(endpoint from, const drainer_tick& message);

private:
  struct drain {
    member node;
    deadline began;
    drain_report report;
    bool awaits_answers = false;
  };
  using answers = std::vector<object>;
  using next_step = std::function<void(drain&, const answers&)>;

  template <class Request>
  object ask(node_id node, port service, Request request);
  /// Runs `next` once all answers have come, unless the drain has ended or been replaced by then.
  void await(drain& under_way, const answers& asked, next_step next);
  /// Like `await`, but a failed answer ends the drain.
  void require(drain& under_way, const answers& asked, next_step next);

  void look_for_work(drain& under_way);
  void on_work_found(drain& under_way, std::vector<std::string> remaining);
  void choose_drain_target(drain& under_way);
  void hand_over(drain& under_way, const handover_wanted& handover);
  void end(drain& under_way, std::string problem = {});

  outbox& out_;
  std::vector<port> extensions_;
  object_table objects_;
  ticker<drainer_tick> tick_;
  std::vector<member_status> nodes_;
  std::map<node_id, drain> drains_;  ///< The latest drain of each remembered node.
};

}  // namespace troupe::detail
