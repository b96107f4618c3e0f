#include "base/fork.hpp"
#include "plans/plan.hpp"
#include "reading/prefetcher.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr int prefetch_max = 100'000;

class epoch_cursor final : public cursor<data::epoch> {
public:
  epoch_cursor(std::shared_ptr<feed> blocks, std::int64_t first, std::string from)
      : feed_{std::move(blocks)}, next_{first}, from_{std::move(from)} {}

private:
  std::optional<data::epoch> fetch() override {
    if (next_ >= feed_->identify().epochs.value_or(INT64_MAX)) return std::nullopt;
    return data::epoch{feed_, next_++, std::exchange(from_, {})};
  }

  std::shared_ptr<feed> feed_;
  std::int64_t next_;
  std::string from_;
};

class batches_cursor final : public batch_cursor {
public:
  batches_cursor(std::shared_ptr<feed> blocks, const data::batch_options& options, batcher::reach epochs,
                 std::int64_t first_epoch, const std::optional<datasets::position>& saved)
      : prefetch_{within("prefetch", options.prefetch, 0, prefetch_max)},
        batches_{std::move(blocks), options, epochs, first_epoch, saved},
        after_last_{batches_.where()} {
    if (prefetch_ > 0) ahead_.emplace(batches_, prefetch_);
  }

  std::string position() const override { return to_json(after_last_); }

private:
  std::optional<data::batch> fetch() override {
    if (failure_) std::rethrow_exception(failure_);
    try {
      std::optional<placed_batch> next;
      if (ahead_) {
        next = ahead_->next();
      } else if (std::optional<data::batch> rows = batches_.next({})) {
        next = {std::move(*rows), batches_.where()};
      }
      if (!next) return std::nullopt;
      after_last_ = next->after;
      return std::move(next->rows);
    } catch (...) {
      // Going on would leave out the rows that the failed batch had taken.
      failure_ = std::current_exception();
      throw;
    }
  }

  std::int64_t prefetch_;
  batcher batches_;
  datasets::position after_last_;
  std::exception_ptr failure_;
  std::optional<prefetcher> ahead_;
};

std::optional<std::uint64_t> seed_in(const std::optional<position>& saved) {
  return saved ? std::optional{saved->seed} : std::nullopt;
}

}  // namespace
}  // namespace troupe::detail::datasets

namespace troupe::data {

using namespace detail::datasets;

batch_stream readable::iter_batches(const batch_options& options) const {
  const std::optional<position> saved = position_from(options.from);
  return batch_stream{detail::make_parent_owned<batches_cursor>(open(seed_in(saved)), options,
                                                                batcher::reach::all_epochs, 0, saved)};
}

epoch_stream readable::iter_epochs(const epoch_options& options) const {
  const std::optional<position> saved = position_from(options.from);
  std::shared_ptr<feed> blocks = open(seed_in(saved));
  if (saved) require_own(*saved, *blocks);
  return epoch_stream{
      std::make_shared<epoch_cursor>(std::move(blocks), saved ? saved->epoch : 0, options.from)};
}

batch_stream epoch::iter_batches(const batch_options& options) const {
  if (!options.from.empty())
    throw input_error{"give the position to iter_epochs, not to an epoch's iter_batches"};
  return batch_stream{detail::make_parent_owned<batches_cursor>(blocks_, options, batcher::reach::one_epoch,
                                                                index_, position_from(from_))};
}

}  // namespace troupe::data
