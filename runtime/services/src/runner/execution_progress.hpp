#pragma once

#include "base/byte_budget.hpp"
#include "core/calls/caller.hpp"
#include "protocol/messages/runner.hpp"
#include "troupe/detail/execution_plan.hpp"

namespace troupe::detail {

class execution_progress;

struct plan_state {
  struct last_run {
    std::string node{};
    bool had_large_result = false;
  };

  plan_prepared prepared;
  std::vector<last_run> last_runs;  ///< By step.
  byte_budget::charge constants{};
  std::weak_ptr<execution_progress> latest{};
  deadline next_failure_recorded{};
};

/// Collects the timings of one run. It holds no result, so each is freed once its last reader has it.
class execution_progress final : public listener {
public:
  execution_progress(outbox& out, std::shared_ptr<plan_state> execution_plan, object_id reply);

  /// Call once for each step, in order.
  void expect(const object& result);
  void cancel(caller& calls) const;
  /// Call periodically, for as long as it returns true.
  bool record_if_slow();

  void on_resolved(const object& done) override;

private:
  /// Returns whether any step has changed.
  bool mark_running();
  void report_if_done();
  void record();

  outbox& out_;
  std::shared_ptr<plan_state> plan_;  ///< Keeps alive the labels that the run's calls point to.
  object_id reply_;
  std::vector<call_timing> timings_;
  std::vector<bool> has_failed_;
  std::vector<std::uint64_t> serials_;  ///< The serial of each step's result, ascending.
  std::vector<std::weak_ptr<future_state>> results_;
  std::size_t finished_ = 0;
  std::optional<std::size_t> finished_when_recorded_;
};

}  // namespace troupe::detail
