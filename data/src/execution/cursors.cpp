#include "execution/cursors.hpp"

#include <limits>

#include "batches/row_sequence.hpp"
#include "execution/driver.hpp"

namespace troupe::detail::datasets {
namespace {

class epoch_cursor final : public cursor<data::epoch> {
public:
  explicit epoch_cursor(std::shared_ptr<driver> run) : run_{std::move(run)} {}

private:
  std::optional<data::epoch> fetch() override {
    if (next_ == run_->epochs()) return std::nullopt;
    return data::epoch{run_, next_++};
  }

  std::shared_ptr<driver> run_;
  std::int64_t next_ = 0;
};

/// Cuts the blocks of one epoch into batches. Only a batch that spans blocks is copied.
class batch_cursor final : public cursor<data::batch> {
public:
  batch_cursor(std::shared_ptr<driver> run, std::int64_t epoch, const data::batch_options& options)
      : run_{std::move(run)}, epoch_{epoch}, batch_size_{options.batch_size} {
    if (batch_size_) within("batch_size", *batch_size_, 1, std::numeric_limits<std::int64_t>::max());
    run_->open_epoch(epoch_);
  }

  ~batch_cursor() override { run_->leave_epoch(epoch_); }

  std::optional<data::batch> fetch() override {
    if (!has_rows()) return std::nullopt;
    const std::int64_t wanted = batch_size_.value_or(block_.rows());
    if (wanted <= block_.rows() - taken_) return take(wanted);
    row_sequence pieces;
    while (pieces.rows() < wanted && has_rows()) pieces.push_back(take(wanted - pieces.rows()));
    return pieces.slice(0, pieces.rows());
  }

private:
  bool has_rows() {
    while (taken_ == block_.rows()) {
      block_ = {};
      taken_ = 0;
      std::optional<data::batch> next = run_->next_block(epoch_);
      if (!next) return false;
      block_ = std::move(*next);
    }
    return true;
  }

  data::batch take(std::int64_t most) {
    const std::int64_t first = taken_;
    taken_ += std::min(most, block_.rows() - taken_);
    return block_.slice(first, taken_);
  }

  std::shared_ptr<driver> run_;
  std::int64_t epoch_;
  std::optional<std::int64_t> batch_size_;
  data::batch block_;
  std::int64_t taken_ = 0;
};

class all_epochs_cursor final : public cursor<data::batch> {
public:
  all_epochs_cursor(std::shared_ptr<driver> run, const data::batch_options& options)
      : run_{std::move(run)}, options_{options}, batches_{std::in_place, run_, 0, options} {}

private:
  std::optional<data::batch> fetch() override {
    while (true) {
      if (auto next = batches_->fetch()) {
        epoch_had_rows_ = true;
        return next;
      }
      // Without end, a reader would wait for ever on an empty dataset.
      if (run_->epochs() ? epoch_ + 1 == run_->epochs() : !epoch_had_rows_) return std::nullopt;
      batches_.emplace(run_, ++epoch_, options_);
      epoch_had_rows_ = false;
    }
  }

  std::shared_ptr<driver> run_;
  data::batch_options options_;
  std::optional<batch_cursor> batches_;
  std::int64_t epoch_ = 0;
  bool epoch_had_rows_ = false;
};

}  // namespace

data::stream<data::epoch> epochs_of(std::shared_ptr<const dag::graph> plan) {
  return data::stream<data::epoch>{std::make_shared<epoch_cursor>(std::make_shared<driver>(std::move(plan)))};
}

data::stream<data::batch> batches_of(std::shared_ptr<const dag::graph> plan,
                                     const data::batch_options& options) {
  return data::stream<data::batch>{
      std::make_shared<all_epochs_cursor>(std::make_shared<driver>(std::move(plan)), options)};
}

}  // namespace troupe::detail::datasets

namespace troupe::data {

stream<batch> epoch::iter_batches(const batch_options& options) const {
  return stream<batch>{std::make_shared<detail::datasets::batch_cursor>(run_, index_, options)};
}

}  // namespace troupe::data
