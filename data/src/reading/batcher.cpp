#include "reading/batcher.hpp"

#include <fmt/format.h>

#include "batches/tables.hpp"
#include "data/batches/gather.hpp"
#include "data/batches/unify.hpp"
#include "plans/plan.hpp"

namespace troupe::detail::datasets {

namespace {

/// Keeps the buffer's random draws apart from the operators', whose salts are their places in the plan.
constexpr std::uint64_t shuffle_buffer_salt = std::uint64_t{1} << 32;

/// An empty batch whose types hold all blocks so far. Throws for incompatible types, whether or not a batch
/// happens to span both blocks.
data::batch columns_so_far(data::batch earlier, const data::batch& block) {
  if (have_same_columns(earlier, block)) return earlier;
  const data::batch common = common_columns(earlier, block);
  std::vector<data::named_column> columns = common.columns();
  // A column of nulls says nothing of its type.
  std::erase_if(columns, [&](const data::named_column& each) {
    return !find_column(earlier, each.name) && null_count(inside_of(block[each.name])) == block.rows();
  });
  return data::batch(std::move(columns));
}

}  // namespace

void require_own(const position& saved, const feed& blocks) {
  const feed::identity own = blocks.identify();
  if (saved.fingerprint != own.fingerprint ||
      (saved.parquet_bytes > 0 && saved.parquet_bytes != own.parquet_bytes) ||
      saved.epoch >= own.epochs.value_or(INT64_MAX))
    throw input_error{"this position was saved from another plan, another shard, or files of another size"};
}

batcher::batcher(std::shared_ptr<feed> blocks, const data::batch_options& options, reach epochs,
                 std::int64_t first_epoch, const std::optional<position>& saved)
    : feed_{std::move(blocks)}, options_{options}, reach_{epochs} {
  if (options.batch_size) within("batch_size", *options.batch_size, 1);
  within("shuffle_buffer", options.shuffle_buffer, 0, UINT32_MAX);
  const feed::identity own = feed_->identify();
  at_ = saved.value_or(position{own.fingerprint, own.seed, options.shuffle_buffer, first_epoch});
  require_own(at_, *feed_);
  at_.parquet_bytes = own.parquet_bytes;
  if (at_.shuffle_buffer != options.shuffle_buffer) {
    throw input_error{fmt::format("this position was saved with a shuffle_buffer of {}, not {}",
                                  at_.shuffle_buffer, options.shuffle_buffer.value())};
  }
  begin_epoch();
}

void batcher::begin_epoch() {
  feed_->open_epoch(at_.epoch, at_.block);
  has_given_batches_ = at_.rows_read > 0;
}

data::batch batcher::stretch::take(std::int64_t most) {
  const std::int64_t first = std::exchange(taken, taken + std::min(most, left()));
  return rows.slice(first, taken);
}

bool batcher::has_block_rows() {
  while (block_.left() == 0) {
    if (std::exchange(is_in_block_, false)) {
      ++at_.block;
      at_.row = 0;
    }
    block_ = {};
    std::optional<data::batch> next = feed_->next_block(at_.epoch, interrupt_);
    const std::int64_t rows = next ? next->rows() : 0;
    if (const std::int64_t saved = std::exchange(at_.block_rows, 0);
        at_.row > rows || (saved > 0 && saved != rows)) {
      throw input_error{
          "the rows have changed since this position was saved, so going on would skip or repeat some: "
          "undo the change to the plan's functions, or start the epoch again"};
    }
    if (!next) return false;
    if (next->rows() > 0) columns_ = columns_so_far(std::move(columns_), *next);
    block_ = {std::move(*next), at_.row};
    is_in_block_ = true;
  }
  return true;
}

bool batcher::has_shuffled_rows() {
  if (shuffled_.left() > 0) return true;
  const position from = where();
  const data::batch rows = take(&batcher::block_, &batcher::has_block_rows, at_.shuffle_buffer);
  const random_stream draws{at_.seed, shuffle_buffer_salt, feed_->identify().shard, at_.epoch,
                            at_.rows_read / at_.shuffle_buffer};
  shuffled_ = {shuffled(rows, draws), std::min(rows.rows(), at_.rows_read % at_.shuffle_buffer)};
  shuffled_from_ = from;
  return shuffled_.left() > 0;
}

data::batch batcher::take(stretch batcher::*from, bool (batcher::*refill)(),
                          std::optional<std::int64_t> count) {
  const bool is_for_reader = from == &batcher::shuffled_ || at_.shuffle_buffer == 0;
  std::vector<data::batch> parts;
  for (std::int64_t rows = 0; (count ? rows < *count : parts.empty()) && (this->*refill)();) {
    const std::int64_t more = parts.emplace_back((this->*from).take(count.value_or(INT64_MAX) - rows)).rows();
    rows += more;
    if (is_for_reader) at_.rows_read += more;
  }
  return concatenate(std::move(parts));
}

std::optional<data::batch> batcher::next(const object& interrupt) {
  interrupt_ = interrupt;
  const std::optional<std::int64_t> size = options_.batch_size;
  while (true) {
    data::batch rows = at_.shuffle_buffer > 0 ? take(&batcher::shuffled_, &batcher::has_shuffled_rows, size)
                                              : take(&batcher::block_, &batcher::has_block_rows, size);
    if (rows.rows() > 0 && (!options_.drop_last || !size || rows.rows() == size)) {
      has_given_batches_ = true;
      return rows;
    }
    // An endless repeat stops at an empty epoch, or the reader would wait for ever.
    const std::optional<std::int64_t> epochs = feed_->identify().epochs;
    if (reach_ == reach::one_epoch || (epochs ? at_.epoch + 1 == epochs : !has_given_batches_))
      return std::nullopt;
    ++at_.epoch;
    at_.block = at_.row = at_.rows_read = 0;
    begin_epoch();
  }
}

position batcher::where() const {
  position now = at_;
  if (shuffled_.left() > 0) {
    now.block = shuffled_from_.block;
    now.row = shuffled_from_.row;
    now.block_rows = shuffled_from_.block_rows;
  } else if (is_in_block_ && block_.left() > 0) {
    now.row = block_.taken;
    now.block_rows = block_.rows.rows();
  } else if (is_in_block_) {
    ++now.block;
    now.row = 0;
  }
  return now;
}

}  // namespace troupe::detail::datasets
