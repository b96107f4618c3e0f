#include "execution/run.hpp"
#include "reading/feed.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr int restarts_max = 3;

class local_feed final : public feed {
public:
  local_feed(const plan& built, std::optional<std::uint64_t> seed)
      : run_{std::in_place, built, seed},
        identity_{fingerprint_of(built), run_->seed(), run_->known().epochs} {}

  identity identify() const override { return identity_; }

private:
  using place = std::pair<std::int64_t, std::int64_t>;  ///< An epoch, and a block of it.

  // Lineage cannot make again what an actor made, or a task whose large argument is gone. But a run can begin
  // at any block, unless that would call the functions of `from_iterable` twice.
  std::optional<data::batch> fetch(std::int64_t epoch, std::int64_t block, const object& interrupt) override {
    for (int restarts = 0;; ++restarts) {
      try {
        return fetch_once({epoch, block}, interrupt);
      } catch (const object_lost_error&) {
        if (restarts == restarts_max || run_->known().sequence) throw;
        blocks_.reset();
        run_->forget_cache();
      }
    }
  }

  std::optional<data::batch> fetch_once(place wanted, const object& interrupt) {
    const auto [epoch, block] = wanted;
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
    is_last ? run_.reset() : run_->record();
  }

  std::optional<run> run_;
  identity identity_;
  std::optional<flow> blocks_;
  place next_;
};

}  // namespace
}  // namespace troupe::detail::datasets

std::shared_ptr<troupe::detail::datasets::feed> troupe::data::planned_rows::open(
    std::optional<std::uint64_t> saved_seed) const {
  return std::make_shared<detail::datasets::local_feed>(plan(), saved_seed);
}
