#pragma once

#include <chrono>
#include <iterator>
#include <optional>
#include <utility>

#include "troupe/ref.hpp"

namespace troupe {

/// The items that a remote `generator` yields, in order, for one thread at a time to read once. The generator
/// pauses while the reader lags, and is cancelled when the stream is destroyed.
template <class T>
class [[nodiscard]] stream {
public:
  using value_type = T;

  class iterator {
  public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    explicit iterator(stream& source) : source_{&source}, item_{source.next()} {}
    const T& operator*() const { return *item_; }
    iterator& operator++() {
      item_.reset();
      item_ = source_->next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !item_; }

  private:
    stream* source_;
    std::optional<T> item_;
  };

  /// See troupe/detail/awaiting.hpp.
  class source {
  public:
    explicit source(stream& items) : stream_{&items} {}
    detail::object pending() const { return stream_->items_.upcoming(); }
    std::optional<T> take() const { return stream_->next(); }

  private:
    stream* stream_;
  };

  stream(detail::call what, int buffered) : items_{std::move(what), buffered} {}

  /// Waits for the next item, but leaves it where it is, to be passed to other calls. Gives nothing after the
  /// last. Throws the error that ended the generator, or `timeout_error`, after which reading can go on.
  template <class Duration = std::chrono::hours>
  std::optional<ref<T>> next_ref(Duration limit = Duration::max()) try {
    detail::object item = items_.next(detail::to_timeout(limit));
    return item ? std::optional{ref<T>{std::move(item)}} : std::nullopt;
  } catch (const error&) {
    detail::rethrow_for_user();
  }

  /// Like `next_ref`, but returns the item's value.
  template <class Duration = std::chrono::hours>
  std::optional<T> next(Duration limit = Duration::max()) {
    const std::optional<ref<T>> item = next_ref(limit);
    return item ? std::optional<T>{std::in_place, item->get()} : std::nullopt;
  }

  /// Like `next`, in the way of a ref's `co_await`.
  auto operator co_await() & { return detail::callback_awaiter{await_source()}; }

  /// With troupe/asio.hpp: `next` as an asynchronous operation of Asio.
  template <class Token, class Operation = detail::asio_operation<source, Token>>
    requires requires { typename Operation::result; }
  auto operator()(Token&& token) {
    return Operation::start(await_source(), std::forward<Token>(token));
  }

  iterator begin() { return iterator{*this}; }
  std::default_sentinel_t end() const { return {}; }

private:
  friend detail::access;
  source await_source() { return source{*this}; }

  detail::item_stream items_;
};

}  // namespace troupe
