#pragma once

// A block is only a description until it is needed, so operators can join, cut and skip blocks for free.

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "blocks/block_plan.hpp"
#include "blocks/map_pool.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail::datasets {

struct block;
using block_ptr = std::shared_ptr<block>;

struct piece {
  row_source source{};
  // A `given_rows` source reads part `part` of `input`, or `held` if there is no input.
  block_ptr input{};
  std::size_t part = 0;
  data::batch held{};
  block_ptr inlined{};  ///< The block that this piece was copied from, whose `claims` last until it is read.
};

struct block {
  block() = default;
  block(block&&) = delete;
  /// Cancels the call.
  ~block();

  bool is_started() const { return !results.empty(); }
  bool is_finished() const { return is_started() && (!report || has_value(report) || has_failed(report)); }
  stage_id stage() const;

  /// Its inputs must have started.
  void start(interned_text title, interned_text scope);
  /// Waits for it, and throws its failure.
  data::batch fetch() const;

  std::vector<piece> pieces;
  std::optional<std::size_t> first_beside;
  std::vector<block_step> steps;
  std::vector<argument> step_arguments;
  std::optional<routing> routes;
  demand needs;
  std::shared_ptr<map_pool> pool;  ///< If set, makes the block instead of a task.
  std::int64_t position = 0;       ///< The block's index among the pool's blocks.

  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> bytes;
  /// The block has several readers, so none may fuse the block's steps into its own task.
  bool is_shared = false;
  /// A vertex of the plan has work left while a block holds its claim.
  std::vector<std::shared_ptr<void>> claims;

  std::vector<object> results;  ///< The block, or its parts until readers take them.
  object report;                ///< Null once read, unless the call failed.
  data::batch no_rows;
  bool is_blamed = false;  ///< Whether its failure has been counted.
};

struct stored_block {
  object content{};
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
};

block_ptr block_of(const stored_block& stored);
block_ptr block_of(std::vector<piece> pieces, std::optional<std::int64_t> rows);

/// The pieces by which another block reads `whole`. A block that only loads rows is inlined.
std::vector<piece> pieces_of(const block_ptr& whole);

/// A new block with the same rows, for steps that get a task of their own.
block_ptr continued(const block_ptr& before, bool may_read_files = true);
/// The block itself if steps may still be added to its task, and otherwise as `continued`.
block_ptr extensible(const block_ptr& before);

/// Makes it shared. If it is only ever inlined, it would never release its claims, so it does that now.
void keep_for_epochs(block& kept);

/// The unstarted blocks that `wanted` depends on, in dependency order, ending with `wanted`.
std::vector<block*> unstarted_for(block& wanted);

/// A queue of blocks with known row counts, from which any number of rows can be taken.
class row_queue {
public:
  void push(block_ptr next);
  std::int64_t rows() const { return rows_; }
  /// Cutting and joining count as the work of `stage`.
  std::vector<piece> take(std::int64_t count, stage_id stage);

private:
  std::deque<block_ptr> blocks_;
  std::int64_t taken_ = 0;  ///< Rows already taken from the first block.
  std::int64_t rows_ = 0;
};

}  // namespace troupe::detail::datasets
