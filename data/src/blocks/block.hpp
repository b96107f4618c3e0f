#pragma once

// A block is a block plan until someone needs it. So operators can join, cut and skip blocks at no cost.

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
  // What `given_rows` stands for: a part of `input`, or without one `held`.
  block_ptr input{};
  std::size_t part = 0;
  data::batch held{};
};

struct block {
  block() = default;
  block(const block&) = delete;
  block& operator=(const block&) = delete;
  /// Cancels the call.
  ~block();

  bool is_started() const { return !results.empty(); }
  bool is_finished() const { return is_started() && (!report || has_value(report) || has_failed(report)); }
  /// The last operator to work on it.
  stage_id stage() const;

  /// Its inputs must have started.
  void start();
  /// Waits for it, and throws its failure.
  data::batch fetch() const;

  std::vector<piece> pieces;
  std::optional<std::size_t> first_beside;
  std::vector<block_step> steps;
  std::vector<argument> step_arguments;
  std::optional<routing> routes;
  demand needs;
  std::shared_ptr<map_pool> pool;  ///< That makes it, in place of a task.
  std::int64_t position = 0;       ///< Among the blocks of that.

  std::optional<std::int64_t> rows;
  std::optional<std::int64_t> bytes;
  /// It has several readers, so none may take its work over.
  bool is_shared = false;

  std::vector<object> results;  ///< The block, or its parts until their readers have taken them.
  object report;                ///< Null once that has been read, unless the call failed.
  data::batch no_rows;          ///< From the report.
  bool is_blamed = false;       ///< Whether its failure has been counted.
};

/// A block that exists already.
struct stored_block {
  object content{};
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
};

block_ptr block_of(const stored_block& stored);
/// The pieces end to end.
block_ptr block_of(std::vector<piece> pieces, std::optional<std::int64_t> rows);

/// For another block to read this one. If it only obtains rows, the reader does that itself.
std::vector<piece> pieces_of(const block_ptr& whole);

/// A new block with the same rows, for steps that get a task of their own.
block_ptr continued(const block_ptr& before, bool may_read_files = true);
/// The block itself if steps may still be added to its task, and otherwise as `continued`.
block_ptr extensible(const block_ptr& before);

/// Those that must start for it to, each after its inputs and itself last.
std::vector<block*> unstarted_for(block& wanted);

/// Blocks whose rows are known, end to end, from which rows are taken in other amounts.
class row_queue {
public:
  void push(block_ptr next);
  std::int64_t rows() const { return rows_; }
  /// Cutting and joining count as the work of `stage`.
  std::vector<piece> take(std::int64_t count, stage_id stage);

private:
  std::deque<block_ptr> blocks_;
  std::int64_t taken_ = 0;  ///< Of the first block.
  std::int64_t rows_ = 0;
};

}  // namespace troupe::detail::datasets
