#include <fmt/core.h>

#include "session.hpp"

namespace troupe::detail {
namespace {

/// The buffer is limited because each slot is an object, created in advance.
constexpr int buffered_max = 100'000;

}  // namespace

class item_stream::state {
public:
  state(call what, int buffered) : buffered_{static_cast<std::size_t>(buffered)} {
    if (buffered < 1 || buffered > buffered_max) {
      throw input_error{fmt::format("stream_buffer must be from 1 to {}, not {}", buffered_max, buffered)};
    }
    const auto active = current_session();
    refill(*active);
    done_ = active->client.submit(
        std::move(what), std::make_unique<item_slots>(item_slots{.waiting = items_, .reader = reader_}));
  }
  state(state&&) = delete;

  ~state() {
    try {
      cancel();
    } catch (const error&) {
      // The job has ended, and the call with it.
    }
  }

  object next(timeout limit) {
    reader_->store(this_thread_token());
    if (!items_.front()->is_resolved() &&
        !current_session()->waits.await(items_.front(), deadline_after(limit))) {
      throw timeout_error{fmt::format("the stream gave no item within {:g} s",
                                      std::chrono::duration<double>{*limit}.count())};
    }
    if (const outcome& result = items_.front()->result; result.failed) {
      const failure cause = failure_in(result.content);
      if (cause.kind == failure_kind::past_end) return nullptr;
      items_.front()->mark_read();
      throw_failure(cause);
    }
    object item = std::move(items_.front());
    items_.pop_front();
    // Refilling by halves saves messages, and a quick reader still never stalls the generator.
    if (items_.size() <= buffered_ / 2) {
      const auto active = current_session();
      active->client.allow_items(done_, refill(*active));
    }
    return item;
  }

  object upcoming() const { return items_.front(); }
  object completion() const { return done_; }
  void cancel() const { cancel_call(done_); }

  /// Forgets the reading thread, since a moved stream may be going to another thread.
  void on_moved() const { reader_->store(nullptr); }

private:
  std::vector<object> refill(session& active) {
    std::vector<object> added;
    while (items_.size() < buffered_) items_.push_back(added.emplace_back(active.objects.create()));
    return added;
  }

  std::size_t buffered_;
  std::deque<object> items_;
  std::shared_ptr<std::atomic<thread_token>> reader_ =
      std::make_shared<std::atomic<thread_token>>(this_thread_token());
  object done_;
};

item_stream::item_stream(call what, int buffered)
    : state_{std::make_unique<state>(std::move(what), buffered)} {}

item_stream::item_stream(item_stream&& other) noexcept {
  *this = std::move(other);
}

item_stream& item_stream::operator=(item_stream&& other) noexcept {
  state_ = std::move(other.state_);
  if (state_) state_->on_moved();
  return *this;
}

item_stream::~item_stream() = default;

object item_stream::next(timeout limit) {
  if (!state_) throw input_error{"this stream is empty: it was moved from"};
  return state_->next(limit);
}

object item_stream::upcoming() const {
  if (!state_) throw input_error{"this stream is empty: it was moved from"};
  return state_->upcoming();
}

object item_stream::completion() const {
  return state_->completion();
}

void item_stream::cancel() const {
  state_->cancel();
}

}  // namespace troupe::detail
