#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>
#include <variant>

namespace troupe::simulation {

/// What a thread is in a real process: user code that can wait. It starts when it is awaited, and destroying
/// it stops it wherever it is.
template <class T = std::monostate>
class [[nodiscard]] script {
public:
  struct promise_type {
    script get_return_object() { return script{std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() const noexcept { return {}; }
    auto final_suspend() const noexcept {
      struct resuming_waiter : std::suspend_always {
        std::coroutine_handle<> waiter;
        std::coroutine_handle<> await_suspend(std::coroutine_handle<>) const noexcept { return waiter; }
      };
      return resuming_waiter{{}, waiter};
    }
    void return_value(T made) { result.emplace(std::move(made)); }
    void unhandled_exception() { thrown = std::current_exception(); }

    std::coroutine_handle<> waiter = std::noop_coroutine();
    std::optional<T> result{};
    std::exception_ptr thrown{};
  };

  script(script&& other) noexcept : body_{std::exchange(other.body_, {})} {}
  script& operator=(script&&) = delete;
  ~script() {
    if (body_) body_.destroy();
  }

  void start() const { body_.resume(); }
  bool is_done() const { return body_.done(); }

  bool await_ready() const { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> waiter) const {
    body_.promise().waiter = waiter;
    return body_;
  }
  T await_resume() const {
    if (body_.promise().thrown) std::rethrow_exception(body_.promise().thrown);
    return std::move(*body_.promise().result);
  }

private:
  explicit script(std::coroutine_handle<promise_type> body) : body_{body} {}

  std::coroutine_handle<promise_type> body_;
};

}  // namespace troupe::simulation
