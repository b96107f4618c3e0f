#include "execution/run.hpp"
#include "reading/feed.hpp"

namespace troupe::detail::datasets {
namespace {

class local_feed final : public feed {
public:
  local_feed(const plan& built, std::optional<std::uint64_t> seed)
      : run_{std::in_place, built, seed},
        identity_{fingerprint_of(built), run_->seed(), run_->known().epochs, parquet_bytes_of(built)} {}

  identity identify() const override { return identity_; }

private:
  using place = std::pair<std::int64_t, std::int64_t>;  ///< An epoch, and a block of it.

  bool start_over() override {
    // A restart would call the functions of `from_iterable` twice.
    if (run_->known().sequence) return false;
    blocks_.reset();
    run_->forget_cache();
    return true;
  }

  std::optional<data::batch> fetch(std::int64_t epoch, std::int64_t block, const object& interrupt) override {
    const place wanted{epoch, block};
    if (!blocks_ || next_ != wanted) {
      blocks_.reset();
      blocks_ = run_->open(epoch, identity_.epochs.value_or(INT64_MAX), block);
    }
    next_ = wanted;
    std::optional<item> found;
    while ((found = run_->next(*blocks_, interrupt)) == mark::window_end) {
    }
    if (!found || !found->next) {
      next_ = {epoch + 1, 0};
      return std::nullopt;
    }
    ++next_.second;
    return found->next->rows == 0 ? data::batch{} : run_->fetch(*found->next);
  }

  void leave(std::int64_t epoch, bool is_last) noexcept override {
    // What was made ahead is of use only if this epoch was read to its end.
    if (is_last || next_.first <= epoch) blocks_.reset();
    if (is_last) run_.reset();
    if (run_) run_->record();
  }

  std::optional<run> run_;
  identity identity_;
  std::optional<block_stream> blocks_;
  place next_;
};

}  // namespace
}  // namespace troupe::detail::datasets

std::shared_ptr<troupe::detail::datasets::feed> troupe::data::planned_rows::open(
    std::optional<std::uint64_t> saved_seed) const {
  return std::make_shared<detail::datasets::local_feed>(plan(), saved_seed);
}
