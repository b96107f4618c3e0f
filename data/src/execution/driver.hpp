#pragma once

#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "execution/lowering.hpp"
#include "execution/run_state.hpp"
#include "troupe/detail/dag/recorder.hpp"

namespace troupe::detail::datasets {

/// One run of a plan. It has no thread: the reader's own feeds `run_state` and carries out its effects.
class driver {
public:
  /// Starts nothing.
  explicit driver(std::shared_ptr<const dag::graph> plan);
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  ~driver();

  /// None means for ever.
  std::optional<std::int64_t> epochs() const { return lowered_.layout.epochs; }

  /// Throws `input_error` if this epoch or a later one has been opened before.
  void open_epoch(std::int64_t epoch);

  /// Waits for the next block of the open epoch. A failure ends the run, and is thrown again by later calls.
  std::optional<data::batch> next_block(std::int64_t epoch);

  void leave_epoch(std::int64_t epoch) noexcept;

private:
  void feed(run_state::event happened);
  void wind_down(const run_state::event& happened) noexcept;
  void perform(const run_state::start_block& effect);
  void perform(const run_state::start_count& effect);
  void perform(const run_state::await_count& effect);
  void perform(const run_state::deliver_block& effect);
  void perform(const run_state::drop_block& effect);
  void record();

  const std::shared_ptr<const dag::graph> plan_;
  const lowered_plan lowered_;
  const std::uint64_t session_;

  std::mutex mutex_;
  run_state state_;
  std::int64_t open_epoch_ = -1;
  std::map<block_id, object> blocks_;
  std::deque<object> counts_;
  std::optional<run_state::event> answer_;
  std::optional<data::batch> delivered_;
  std::exception_ptr failure_;
  std::optional<dag::recorder> recorder_;
  std::vector<dag::run_figures> figures_;  ///< Of each step of the plan.
  bool figures_changed_ = false;
};

}  // namespace troupe::detail::datasets
