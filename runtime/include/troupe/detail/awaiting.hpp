#pragma once

// What `co_await` does with a ref or a stream. Either gives a *source*, which has `pending()`, the object to
// wait for, and `take()`, which then does not block.

#include <atomic>
#include <coroutine>
#include <memory>

#include "troupe/detail/call.hpp"

namespace troupe::detail {

template <class T>
concept awaitable = requires(T awaited) { access::source(awaited); };

/// For a coroutine that troupe does not run. It goes on on the callback thread.
template <class Source>
class callback_awaiter {
public:
  explicit callback_awaiter(Source source) : source_{std::move(source)} {}
  callback_awaiter(callback_awaiter&&) noexcept = default;
  ~callback_awaiter() {
    if (suspended_) suspended_->store(nullptr);
  }

  bool await_ready() const { return is_loaded(source_.pending()); }
  void await_suspend(std::coroutine_handle<> waiting) {
    suspended_ = std::make_shared<std::atomic<void*>>(waiting.address());
    // The callback may end the coroutine, and this object with it, before `when_loaded` has returned.
    when_loaded(object{source_.pending()}, [suspended = suspended_] {
      if (void* const frame = suspended->exchange(nullptr))
        std::coroutine_handle<>::from_address(frame).resume();
    });
  }
  auto await_resume() { return source_.take(); }

private:
  Source source_;
  std::shared_ptr<std::atomic<void*>> suspended_;  ///< Null inside if the coroutine has been destroyed.
};

/// For a coroutine that only its reader may resume.
template <class Source>
struct blocking_awaiter : std::suspend_never {
  explicit blocking_awaiter(Source awaited) : source{std::move(awaited)} {}
  auto await_resume() { return source.take(); }
  Source source;
};

/// Makes a ref or a stream one of Asio's asynchronous operations. Only troupe/asio.hpp defines it.
template <class Source, class Token>
struct asio_operation;

}  // namespace troupe::detail
