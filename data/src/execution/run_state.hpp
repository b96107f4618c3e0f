#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "blocks/interval.hpp"
#include "execution/layout.hpp"

namespace troupe::detail::datasets {

struct block_id {
  std::size_t stage = 0;
  /// Counts on from one epoch to the next, in a stage that runs in each.
  std::int64_t position = 0;

  friend auto operator<=>(const block_id&, const block_id&) = default;
};

/// How far work may run ahead of the reader. Both bounds hold.
struct look_ahead {
  std::int64_t blocks = 4;   ///< Counting the one being read.
  std::int64_t windows = 2;  ///< Beyond the one being read.
};

/// Decides which blocks are made, kept and dropped while a plan is read. A block is started as soon as its
/// inputs are, since the runtime holds a call back until its arguments are there.
class run_state {
public:
  /// The reader is ready for the next block of an epoch, having got all that were delivered.
  struct block_wanted {
    std::int64_t epoch;
  };
  /// Answers `await_count`.
  struct rows_counted {
    std::int64_t rows;
  };
  /// The reader wants no more of this epoch or of those before it.
  struct epoch_left {
    std::int64_t epoch;
  };
  struct run_stopped {};
  using event = std::variant<block_wanted, rows_counted, epoch_left, run_stopped>;

  struct start_block {
    block_id block;
    interval inputs{};               ///< Positions in the stage before.
    std::optional<interval> rows{};  ///< Of the inputs end to end, unless it takes them all.
  };
  struct start_count {
    block_id block;
  };
  /// Wait for the oldest count that has not been reported. Always the last effect.
  struct await_count {};
  /// Always the last effect. A wanted block that leads to neither this nor `await_count` is past its epoch.
  struct deliver_block {
    block_id block;
  };
  /// Let go of a block, and cancel it if it is unfinished.
  struct drop_block {
    block_id block;
  };
  using effect = std::variant<start_block, start_count, await_count, deliver_block, drop_block>;

  run_state(run_layout layout, look_ahead ahead);

  /// Same events, same effects. Carry the effects out in the order returned.
  [[nodiscard]] std::vector<effect> apply(const event& happened);

  bool finished() const { return finished_; }

private:
  struct stage_state : stage_layout {
    std::int64_t started = 0;  ///< The position of the next block to start.
    std::int64_t spent = 0;    ///< Blocks before this are dropped, or kept only as the cache.
    /// With `even_shares`: the first row of each input that has been counted, and then their end.
    std::vector<std::int64_t> input_starts{0};
    std::int64_t counts_started = 0;
  };

  void on(block_wanted wanted);
  void on(rows_counted counted);
  void on(epoch_left left);
  void on(run_stopped);

  /// The reader acts as a last stage, whose `spent` is the next block to deliver.
  std::size_t reader() const { return stages_.size() - 1; }
  std::optional<std::size_t> first_uncounted() const;
  std::int64_t window_number(std::int64_t position) const;
  bool may_start(std::int64_t position) const;
  start_block plan_block(block_id block) const;

  void serve_reader();
  void count_inputs(std::size_t stage);
  void start_through(block_id last);
  void spend_inputs_before(block_id needed);
  void drop(std::size_t stage, interval positions);

  std::vector<stage_state> stages_;
  std::optional<std::int64_t> epochs_;
  std::optional<std::size_t> cached_;
  look_ahead ahead_;
  bool cache_complete_ = false;
  bool finished_ = false;
  std::vector<effect> effects_;
};

}  // namespace troupe::detail::datasets
