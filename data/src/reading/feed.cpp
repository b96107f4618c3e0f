#include "reading/feed.hpp"

#include <fmt/format.h>

#include "troupe/errors.hpp"

namespace troupe::detail::datasets {

void feed::open_epoch(std::int64_t epoch, std::int64_t skipped_blocks) {
  const std::scoped_lock lock{mutex_};
  if (epoch <= open_epoch_)
    throw input_error{fmt::format("epoch {} is over: epochs are read once each, in order", epoch)};
  if (!std::exchange(is_left_, false)) leave(open_epoch_, false);
  open_epoch_ = epoch;
  next_block_ = skipped_blocks;
}

std::optional<data::batch> feed::next_block(std::int64_t epoch, const object& interrupt) {
  const std::scoped_lock lock{mutex_};
  if (failure_) std::rethrow_exception(failure_);
  if (epoch != open_epoch_)
    throw input_error{fmt::format("epoch {} is over, since epoch {} has begun", epoch, open_epoch_)};
  if (is_left_) return std::nullopt;
  try {
    std::optional<data::batch> rows = fetch_despite_losses(epoch, next_block_++, interrupt);
    is_left_ = !rows;
    if (is_left_) leave(epoch, epoch + 1 == identify().epochs);
    return rows;
  } catch (...) {
    if (interrupt && has_failed(interrupt)) throw;
    failure_ = std::current_exception();
    is_left_ = true;
    leave(epoch, true);
    throw;
  }
}

// Lineage cannot rebuild an actor's output or a task whose large argument is gone, but a run can restart at
// any block.
std::optional<data::batch> feed::fetch_despite_losses(std::int64_t epoch, std::int64_t block,
                                                      const object& interrupt) {
  for (int restarts_left = 3;; --restarts_left) {
    try {
      return fetch(epoch, block, interrupt);
    } catch (const object_lost_error&) {
      if (restarts_left == 0 || !start_over()) throw;
    }
  }
}

void feed::leave_epoch(std::int64_t epoch) noexcept {
  const std::scoped_lock lock{mutex_};
  if (epoch == open_epoch_ && !std::exchange(is_left_, true)) leave(epoch, epoch + 1 == identify().epochs);
}

}  // namespace troupe::detail::datasets
