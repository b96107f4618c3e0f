#pragma once

#include "base/byte_budget.hpp"
#include "core/calls/caller.hpp"
#include "protocol/messages/runner.hpp"
#include "troupe/detail/routine.hpp"

namespace troupe::detail {

class routine_progress;

/// A routine at the runner.
struct kept_routine {
  struct last_run {
    std::string node{};
    bool had_large_result = false;
  };

  routine_prepared prepared;
  std::vector<last_run> last_runs;  ///< Of each step.
  byte_budget::charge constants{};
  std::weak_ptr<routine_progress> latest{};
  deadline next_failure_recorded{};
};

/// Collects the timings of one run. It holds no result, so each is freed once its last reader has it.
class routine_progress final : public listener {
public:
  routine_progress(outbox& out, std::shared_ptr<kept_routine> routine, object_id reply);

  /// Call it for each step in turn.
  void expect(const object& result);
  void cancel(caller& calls) const;
  /// Call it now and then. Says whether it wants to be called again.
  bool record_if_slow();

  void on_resolved(const object& done) override;

private:
  void report_if_done();
  void record();

  outbox& out_;
  std::shared_ptr<kept_routine> routine_;  ///< Its calls borrow their labels from it.
  object_id reply_;
  std::vector<call_timing> timings_;
  std::vector<bool> has_failed_;
  std::vector<std::uint64_t> serials_;  ///< Of each step's result, and so ascending.
  std::vector<std::weak_ptr<cell>> results_;
  std::size_t finished_ = 0;
  std::optional<std::size_t> finished_when_recorded_;
};

}  // namespace troupe::detail
