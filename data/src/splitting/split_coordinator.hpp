#pragma once

#include <condition_variable>
#include <deque>
#include <map>

#include "execution/run.hpp"

namespace troupe::detail::datasets {

struct assigned_rows {
  object content{};
  interval rows{};
  std::int64_t bytes = 0;
};

/// What one shard gets in one round.
using assignment = std::vector<assigned_rows>;

/// An iteration's number and seed. Shards with equal tickets share a run.
using ticket = std::pair<std::int64_t, std::uint64_t>;

/// The actor that runs a plan for its shards. Each round takes one block per shard and assigns the rows
/// evenly, so what a shard gets does not depend on who asks first.
class split_coordinator {
public:
  split_coordinator(plan built, int shards, bool is_equal);

  ticket begin(int shard, std::optional<std::uint64_t> saved_seed);
  /// Empty at the epoch's end. A shard that asks twice has lost the blocks, so they are made again.
  std::optional<assignment> next(ticket reading, int shard, std::int64_t epoch, std::int64_t number);
  /// The shard wants nothing of the epochs before `epoch`.
  void leave_before(ticket reading, int shard, std::int64_t epoch);

private:
  struct shard_state {
    assignment take();
    std::int64_t first_held() const { return assigned - std::ssize(assignments); }

    std::deque<assignment> assignments{};  ///< The most recent assignments.
    std::int64_t assigned = 0;
    std::int64_t wanted = 0;  ///< The number that was last asked for.
    std::int64_t bytes = 0;
  };

  struct epoch_split {
    std::optional<block_stream> blocks{};  ///< Opened by the first round.
    std::deque<assigned_rows> unassigned{};
    std::vector<shard_state> shards{};
    bool is_over = false;
  };

  struct shared_run {
    shared_run(const plan& built, std::uint64_t seed, int shards)
        : running{built, seed}, first_epochs(shards), is_absent(shards) {}

    /// The first epoch that a shard which is not absent may still want.
    std::int64_t first_wanted() const;

    run running;
    std::vector<std::int64_t> first_epochs;  ///< The first epoch that each shard may still want.
    /// Nothing is kept for an absent shard. If it asks after all, its epoch is assigned again.
    std::vector<bool> is_absent;
    std::map<std::int64_t, std::shared_ptr<epoch_split>> epochs;
    bool is_assigning = false;
    std::exception_ptr failure;
  };

  std::shared_ptr<shared_run> run_for(ticket reading, int shard);
  void drop_before(shared_run& shared, int shard, std::int64_t epoch);
  /// Runs the open epochs again from their start, which gives the same assignments.
  static void reassign(shared_run& shared);
  /// Returns whether it waited.
  bool wait_for_laggards(std::unique_lock<std::mutex>& lock, shared_run& shared, epoch_split& epoch,
                         std::chrono::steady_clock::time_point until);
  void assign_round(std::unique_lock<std::mutex>& lock, shared_run& shared, epoch_split& current,
                    std::int64_t epoch);

  const plan plan_;
  const int shards_;
  const bool is_equal_;
  /// Without a seed in the plan, an iteration's seed derives from this and the shard's `shuffles_`.
  const std::uint64_t fresh_seed_ = fresh_seed();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::int64_t> readings_begun_;
  std::vector<std::int64_t> shuffles_;
  std::vector<bool> has_ended_;  ///< Whether the shard's latest reading has reached the end of an epoch.
  std::map<ticket, std::shared_ptr<shared_run>> runs_;
};

}  // namespace troupe::detail::datasets
