#include "execution/look_ahead.hpp"

#include <algorithm>
#include <deque>

namespace troupe::detail::datasets {
namespace {

constexpr int windows_ahead = 2;

class look_ahead {
public:
  look_ahead(run& running, block_stream input, need wanted)
      : run_{running}, input_{std::move(input)}, need_{wanted} {}
  look_ahead(look_ahead&&) = delete;
  ~look_ahead() {
    if (is_spender_) --run_.budget_users();
    // From the back, so that no worker turns to a call that is about to be cancelled.
    while (!queue_.empty()) queue_.pop_back();
  }

  std::optional<item> next() {
    settle();
    fill();
    if (queue_.empty()) {
      if (failure_) std::rethrow_exception(failure_);
      return has_ended_ ? std::nullopt : std::optional<item>{mark::stall};
    }
    if (const entry& first = queue_.front(); first.is_pending) {
      run_.await(first.content.next, first.window);
      return mark::stall;
    }
    item first = std::move(queue_.front().content);
    queue_.pop_front();
    if (first.next && first.next->report && has_failed(first.next->report)) get_value(first.next->report);
    return first;
  }

private:
  struct entry {
    item content;
    std::int64_t window = 0;
    bool is_pending = false;
    std::int64_t bytes = 0;
    std::int64_t input_bytes = 0;  ///< Of the inputs started for this block, until it finishes.
  };

  bool is_enough(const block& next) const {
    if (need_ == need::content) return next.is_started() && !next.report;
    return need_ == need::rows ? next.rows.has_value() : next.bytes.has_value();
  }

  void settle() {
    for (entry& each : queue_) {
      if (!each.is_pending || !each.content.next->is_finished()) continue;
      run_.settle(*each.content.next, each.window);
      each = {each.content, each.window, false, each.content.next->bytes.value_or(0)};
    }
  }

  bool has_room() const {
    if (queue_.empty()) return true;
    // Blocks that need no work are passed on at once, to avoid pulling input that may never be read.
    if (std::ranges::none_of(queue_, [](const entry& each) { return each.is_pending || each.bytes > 0; }))
      return false;
    const auto blocks = std::ranges::count_if(queue_, [](const entry& each) { return !each.content.sign; });
    const auto windows = std::ranges::count(queue_, item{mark::window_end}, &entry::content);
    return std::cmp_less(blocks, run_.blocks_ahead()) && windows <= windows_ahead &&
           std::cmp_less(queue_.size(), 3 * run_.blocks_ahead());
  }

  void fill() {
    try {
      while (!has_ended_ && has_room()) {
        if (!waiting_) waiting_ = pull(input_);
        has_ended_ = !waiting_;
        if (waiting_ == mark::stall) waiting_.reset();
        if (!waiting_ || !admit(*waiting_)) return;
        waiting_.reset();
      }
    } catch (...) {
      run_.on_failure();
      failure_ = std::current_exception();
      has_ended_ = true;
    }
  }

  /// Queues the item and starts its work. Returns false if that would exceed the budget.
  bool admit(const item& next) {
    entry added{next, window_, next.next && !is_enough(*next.next)};
    if (next == mark::window_end) window_ = run_.new_window();
    if (added.is_pending) {
      if (!std::exchange(is_spender_, true)) ++run_.budget_users();
      const std::vector<block*> unstarted = unstarted_for(*next.next);
      for (const block* each : unstarted)
        (each == next.next.get() ? added.bytes : added.input_bytes) += run_.expected_bytes(*each);
      if (!queue_.empty() && spent() + added.bytes + added.input_bytes > run_.budget_share()) return false;
      for (block* each : unstarted) run_.start(*each);
    }
    queue_.push_back(std::move(added));
    return true;
  }

  /// Omits the first block's inputs: they may be a whole window, and the reader needs them regardless.
  std::int64_t spent() const {
    std::int64_t total = -queue_.front().input_bytes;
    for (const entry& each : queue_) total += each.bytes + each.input_bytes;
    return total;
  }

  run& run_;
  block_stream input_;
  need need_;
  std::deque<entry> queue_;
  std::optional<item> waiting_;  ///< Pulled, but over the budget.
  std::int64_t window_ = run_.new_window();
  bool is_spender_ = false;
  bool has_ended_ = false;
  std::exception_ptr failure_;
};

}  // namespace

block_stream made_ahead(run& running, block_stream input, need wanted) {
  look_ahead queue{running, std::move(input), wanted};
  while (std::optional<item> next = queue.next()) co_yield std::move(*next);
}

}  // namespace troupe::detail::datasets
