#pragma once

#include <memory>

#include "reading/feed.hpp"
#include "reading/position.hpp"
#include "troupe/data/iteration.hpp"

namespace troupe::detail::datasets {

void require_own(const position& saved, const feed& blocks);

/// Cuts a feed's blocks into batches. A batch is copied only if it spans blocks or is shuffled.
class batcher {
public:
  enum class reach : bool { one_epoch, all_epochs };

  /// Throws `input_error` for an option out of range, and for a position of another plan.
  batcher(std::shared_ptr<feed> blocks, const data::batch_options& options, reach epochs,
          std::int64_t first_epoch, const std::optional<position>& saved);
  batcher(batcher&&) = delete;
  ~batcher() { feed_->leave_epoch(at_.epoch); }

  std::optional<data::batch> next(const object& interrupt);
  position where() const;

private:
  struct stretch {
    std::int64_t left() const { return rows.rows() - taken; }
    data::batch take(std::int64_t most);

    data::batch rows{};
    std::int64_t taken = 0;
  };

  void begin_epoch();

  bool has_block_rows();
  bool has_shuffled_rows();
  /// Up to `count` rows, or without a count the rest of a stretch.
  data::batch take(stretch batcher::*from, bool (batcher::*refill)(), std::optional<std::int64_t> count);

  std::shared_ptr<feed> feed_;
  data::batch_options options_;
  reach reach_;
  object interrupt_;

  position at_;  ///< Points at the next row of `block_`.
  stretch block_;
  data::batch columns_;
  bool is_in_block_ = false;
  stretch shuffled_;
  position shuffled_from_;
  bool has_given_batches_ = false;  ///< In this epoch.
};

}  // namespace troupe::detail::datasets
