#pragma once

#include <coroutine>
#include <exception>
#include <iterator>
#include <optional>
#include <utility>

#include "troupe/detail/awaiting.hpp"

namespace troupe {

/// The result of a coroutine that `co_yield`s. It runs as far as it is read. Called as a task or a method,
/// such a function gives its caller a `stream`.
template <class T>
class [[nodiscard]] generator {
public:
  using value_type = T;

  struct promise_type {
    generator get_return_object() { return generator{coroutine::from_promise(*this)}; }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    std::suspend_always final_suspend() const noexcept { return {}; }
    std::suspend_always yield_value(T next) {
      item.emplace(std::move(next));
      return {};
    }
    void return_void() const {}
    void unhandled_exception() const { throw; }
    /// Only its reader resumes a generator, so awaiting a ref or a stream blocks.
    template <detail::awaitable Awaited>
    auto await_transform(Awaited&& awaited) const {
      return detail::blocking_awaiter{detail::access::source(awaited)};
    }

    std::optional<T> item{};
  };

  class iterator {
  public:
    using value_type = T;
    using difference_type = std::ptrdiff_t;

    explicit iterator(std::coroutine_handle<promise_type> source) : source_{source} {}
    T& operator*() const { return *source_.promise().item; }
    iterator& operator++() {
      source_.promise().item.reset();
      source_.resume();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return source_.done(); }

  private:
    std::coroutine_handle<promise_type> source_;
  };

  generator(generator&& other) noexcept : body_{std::exchange(other.body_, {})} {}
  generator& operator=(generator other) noexcept {
    std::swap(body_, other.body_);
    return *this;
  }
  ~generator() {
    if (body_) body_.destroy();
  }

  /// Goes on after the last item that was read.
  iterator begin() const { return body_.done() ? iterator{body_} : ++iterator{body_}; }
  std::default_sentinel_t end() const { return {}; }

private:
  using coroutine = std::coroutine_handle<promise_type>;
  explicit generator(coroutine body) : body_{body} {}

  coroutine body_;
};

}  // namespace troupe
