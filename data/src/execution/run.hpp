#pragma once

#include <atomic>
#include <map>

#include <unordered_set>
#include "base/text/progress_bar.hpp"
#include "core/waits/status_note.hpp"
#include "execution/block_stream.hpp"
#include "execution/pool_room.hpp"
#include "execution/run_statistics.hpp"
#include "plans/outline.hpp"
#include "troupe/detail/dag/recorder.hpp"

namespace troupe::detail::datasets {

/// A running plan. Each window of `from_iterable` has a separate one.
struct running_plan {
  dag::graph_ptr graph{};
  std::uint64_t salt = 0;
  stage_id counts_as = no_stage;  ///< If set, gets all the plan's statistics.
  std::map<dag::vertex_index, std::shared_ptr<map_pool>> pools{};
};

/// What `repeat` has read of its input so far.
struct cache {
  block_stream rest;
  std::vector<item> items{};
  std::exception_ptr failure{};
};

/// The state that one run's block streams share. It must outlive them. One thread at a time may pull.
class run {
public:
  /// Starts nothing. Without a seed, it takes the plan's or draws one.
  run(const plan& built, std::optional<std::uint64_t> seed);
  ~run();

  // For the reader.

  const outline& known() const { return known_; }
  std::uint64_t seed() const { return seed_; }
  /// Streams the finished blocks and the marks of epochs `[first, last)`, omitting `skipped` blocks.
  block_stream open(std::int64_t first, std::int64_t last, std::int64_t skipped = 0);
  /// Blocks through stalls. Throws a block's failure, or `cancelled_error` once `interrupt` is ready.
  std::optional<item> next(const block_stream& blocks, const object& interrupt = {});
  data::batch fetch(const block& finished);
  /// Stages before `repeat` will run again.
  void forget_cache() {
    claims_.clear();
    cache_.reset();
  }
  /// Publishes the statistics so far for `troupe dump` and the dashboard.
  void record() noexcept;

  // For the operators.

  stage_id stage_of(const running_plan& part, dag::vertex_index vertex, std::size_t step) const;
  /// The vertex is done once its claims have been released.
  std::shared_ptr<void> claim(dag::vertex_index vertex);
  /// From now on, a claim may be released with its work undone.
  void on_failure() { claims_.clear(); }
  std::optional<cache>& repeated() { return cache_; }
  const std::shared_ptr<pool_room>& room() const { return room_; }
  /// Call before yielding a stall, so that `next` knows what to wait for.
  void await(const block_ptr& unfinished, std::int64_t window) {
    awaited_.push_back({unfinished, unfinished->report, window});
  }
  void start(block& next) { next.start(interned_text{figures_->on_started(next)}, scope_); }
  /// Reads the reports of a finished block and of its inputs, and releases the inputs.
  void settle(block& finished, std::int64_t window);
  std::int64_t new_window() { return ++windows_; }

  /// The number of look-aheads that start blocks. They share the budget evenly.
  std::atomic<int>& budget_users() { return budget_users_; }
  std::int64_t budget_share() const { return budget_bytes_ / std::max(1, budget_users_.load()); }
  std::int64_t expected_bytes(const block& unstarted) const;
  /// Large enough that each worker has another block to make while the reader takes the previous one.
  std::size_t blocks_ahead() const { return blocks_ahead_; }

private:
  /// Blocks of one kind are assumed to be as large as the latest.
  using block_kind = std::pair<stage_id, std::size_t>;
  static block_kind kind_of(const block& any);
  /// Waits for one of the awaited blocks, and meanwhile records how the blocks that they need get on.
  void wait(const object& interrupt);
  void settle_inputs(const block& unfinished, std::int64_t window, std::unordered_set<const block*>& seen);
  void note_done_vertices();
  void count(const std::optional<item>& found);
  void set_aside(const skipped_rows& bad) const;

  plan built_;
  outline known_;
  dag::history stages_;
  std::uint64_t seed_;
  std::uint64_t id_ = fresh_seed();
  std::uint64_t session_;
  std::int64_t budget_bytes_;
  double cpus_;
  std::size_t blocks_ahead_;
  std::shared_ptr<run_statistics> figures_;
  std::optional<dag::recorder> recorder_;
  std::chrono::steady_clock::time_point recorded_;
  progress_bar progress_;

  interned_text scope_{"dataset " + built_.graph.title};
  std::int64_t epoch_ = 0;  ///< That the reader is in.
  std::map<dag::vertex_index, std::weak_ptr<void>> claims_;
  pipeline_record::progress rows_read_;
  pipeline_record::progress blocks_read_;

  struct awaited_block {
    block_ptr unfinished;
    object
        report;  ///< A copy, since the block loses its own if another look-ahead settles it before the wait.
    std::int64_t window = 0;
  };
  std::vector<awaited_block> awaited_;
  std::map<block_kind, std::int64_t> latest_bytes_;
  std::int64_t windows_ = 0;
  std::atomic<int> budget_users_ = 0;
  std::shared_ptr<running_plan> whole_;
  std::shared_ptr<pool_room> room_;
  std::optional<cache> cache_;
  status_note note_{[figures = figures_] { return figures->reader_status(); }};
};

}  // namespace troupe::detail::datasets
