#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#include "troupe/detail/awaiting.hpp"
#include "troupe/errors.hpp"

namespace troupe {

template <class T = void>
class async;

namespace detail {

template <class Arguments, class Result>
class coroutine_call;

/// Runs an `async` and those that it awaits. Each returns here, so the stack stays flat.
struct async_driver {
  /// See `resumable_call::resume`.
  object resume(std::exception_ptr cause) {
    interruption = std::move(cause);
    while (innermost && !awaited) innermost.resume();
    return std::exchange(awaited, nullptr);
  }

  std::coroutine_handle<> innermost;  ///< Null once the outermost has ended.
  object awaited{};
  std::exception_ptr interruption{};
};

template <class Source>
struct driven_awaiter {
  driven_awaiter(Source awaited, async_driver& running) : source{std::move(awaited)}, driver{&running} {}

  bool await_ready() const { return is_loaded(source.pending()); }
  void await_suspend(std::coroutine_handle<>) const { driver->awaited = source.pending(); }
  auto await_resume() {
    if (driver->interruption) std::rethrow_exception(std::exchange(driver->interruption, nullptr));
    return source.take();
  }

  Source source;
  async_driver* driver;
};

struct async_promise_base {
  std::suspend_always initial_suspend() const noexcept { return {}; }
  std::suspend_always final_suspend() const noexcept {
    driver->innermost = parent;
    return {};
  }
  void unhandled_exception() { thrown = std::current_exception(); }

  template <class Awaited>
  auto await_transform(Awaited&& awaited) const {
    if constexpr (awaitable<Awaited&>) {
      return driven_awaiter{access::source(awaited), *driver};
    } else if constexpr (is_instance<std::remove_cvref_t<Awaited>, async>) {
      return typename std::remove_cvref_t<Awaited>::awaiter{awaited, *driver};
    } else {
      static_assert(sizeof(Awaited) == 0, "a troupe::async can await only a ref, a stream or another async");
      return std::suspend_never{};
    }
  }

  async_driver* driver = nullptr;
  std::coroutine_handle<> parent{};
  std::exception_ptr thrown{};
};

template <class T>
struct async_promise : async_promise_base {
  void return_value(T returned) { result.emplace(std::move(returned)); }
  std::optional<T> result{};
};

template <>
struct async_promise<void> : async_promise_base {
  void return_void() const {}
};

}  // namespace detail

/// The result of a coroutine that awaits refs, streams and others of its kind. As a task or a method it holds
/// no thread while it waits, and its callers get a `ref<T>`. Called directly, it runs when it is awaited.
template <class T>
class [[nodiscard]] async {
public:
  using value_type = T;

  struct promise_type : detail::async_promise<T> {
    async get_return_object() { return async{coroutine::from_promise(*this)}; }
  };

  async(async&& other) noexcept : body_{std::exchange(other.body_, {})} {}
  async& operator=(async other) noexcept {
    std::swap(body_, other.body_);
    return *this;
  }
  ~async() {
    if (body_) body_.destroy();
  }

  /// Runs it to its end on this thread, which blocks where the coroutine awaits.
  T get() && {
    detail::async_driver driver;
    start(driver, {});
    while (driver.resume({})) {
    }
    return take();
  }

private:
  using coroutine = std::coroutine_handle<promise_type>;
  friend detail::async_promise_base;
  template <class Arguments, class Result>
  friend class detail::coroutine_call;

  struct awaiter : std::suspend_always {
    awaiter(async& awaited, detail::async_driver& running) : inner{&awaited}, driver{&running} {}
    void await_suspend(std::coroutine_handle<> outer) const { inner->start(*driver, outer); }
    T await_resume() const { return inner->take(); }

    async* inner;
    detail::async_driver* driver;
  };

  explicit async(coroutine body) : body_{body} {}

  void start(detail::async_driver& driver, std::coroutine_handle<> parent) {
    if (!body_ || body_.promise().driver) throw input_error{"an async can be awaited only once"};
    body_.promise().driver = &driver;
    body_.promise().parent = parent;
    driver.innermost = body_;
  }

  T take() {
    if (body_.promise().thrown) std::rethrow_exception(body_.promise().thrown);
    if constexpr (!std::is_void_v<T>) return std::move(*body_.promise().result);
  }

  coroutine body_;
};

}  // namespace troupe
