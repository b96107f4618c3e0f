#pragma once

// Makes refs and streams asynchronous operations of Boost.Asio. `co_await ref` then works in an
// `asio::awaitable`, and `ref(token)` with any completion token, such as `asio::use_awaitable`.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <exception>
#include <memory>
#include <mutex>

#include "troupe/stream.hpp"

namespace troupe::detail {

/// Carries the news from the callback thread to an executor. The pending receive keeps the executor's context
/// running, can be cancelled, and is destroyed with that context, after which nothing is sent.
class asio_signal {
public:
  using channel = boost::asio::experimental::concurrent_channel<void(boost::system::error_code)>;

  explicit asio_signal(const boost::asio::any_io_executor& executor) : news{executor, 1} {}
  asio_signal(asio_signal&&) = delete;
  ~asio_signal() {
    const std::lock_guard lock{link_->mutex};
    link_->news = nullptr;
  }

  std::function<void()> sender() const {
    return [link = link_] {
      const std::lock_guard lock{link->mutex};
      if (link->news) link->news->try_send(boost::system::error_code{});
    };
  }

  channel news;

private:
  struct link {
    explicit link(channel& to) : news{&to} {}
    std::mutex mutex;
    channel* news;
  };
  std::shared_ptr<link> link_ = std::make_shared<link>(news);
};

template <class T>
struct asio_signature {
  using type = void(std::exception_ptr, T);
};
template <>
struct asio_signature<void> {
  using type = void(std::exception_ptr);
};

template <class Source, class Token>
struct asio_operation {};

/// A coroutine's promise tries to call what it awaits with a pointer to itself, which is no token.
template <class Source, class Token>
  requires(!std::is_class_v<std::remove_pointer_t<Token>> || !std::is_pointer_v<Token>)
struct asio_operation<Source, Token> {
  using result = decltype(std::declval<Source&>().take());

  static auto start(Source source, Token&& token) {
    return boost::asio::async_initiate<Token, typename asio_signature<result>::type>(initiation{}, token,
                                                                                     std::move(source));
  }

private:
  template <class Handler>
  static void complete(Handler handler, Source& source, bool is_aborted) {
    static_assert(std::is_void_v<result> || std::is_default_constructible_v<result>,
                  "Asio passes a value beside each error: give this type a default constructor");
    std::exception_ptr thrown;
    std::conditional_t<std::is_void_v<result>, bool, std::optional<result>> taken{};
    try {
      if (is_aborted) throw boost::system::system_error{boost::asio::error::operation_aborted};
      if constexpr (std::is_void_v<result>) {
        source.take();
      } else {
        taken.emplace(source.take());
      }
    } catch (...) {
      thrown = std::current_exception();
    }
    if constexpr (std::is_void_v<result>) {
      std::move(handler)(thrown);
    } else {
      std::move(handler)(thrown, taken ? std::move(*taken) : result{});
    }
  }

  struct initiation {
    template <class Handler>
    void operator()(Handler handler, Source source) const {
      namespace asio = boost::asio;
      const auto executor = asio::get_associated_executor(handler);
      const auto slot = asio::get_associated_cancellation_slot(handler);
      std::unique_ptr<asio_signal> signal;
      if constexpr (std::is_convertible_v<decltype(executor), asio::any_io_executor>) {
        signal = std::make_unique<asio_signal>(executor);
      } else {
        signal = std::make_unique<asio_signal>(asio::system_executor{});
      }
      when_loaded(source.pending(), signal->sender());
      asio_signal::channel& news = signal->news;
      auto on_news = [handler = std::move(handler), source = std::move(source), signal = std::move(signal),
                      slot = slot](boost::system::error_code aborted) mutable {
        // The slot's handler points at the channel, which ends here.
        if (slot.is_connected()) slot.clear();
        complete(std::move(handler), source, aborted.failed());
      };
      news.async_receive(
          asio::bind_cancellation_slot(slot, asio::bind_executor(executor, std::move(on_news))));
    }
  };
};

template <class T, class Executor>
struct asio_awaiter : boost::asio::awaitable<T, Executor> {
  asio_awaiter(auto&& awaited, const auto&...)
      : boost::asio::awaitable<T, Executor>{awaited(boost::asio::use_awaitable_t<Executor>{})} {}
};

}  // namespace troupe::detail

// Asio's own awaiter for an operation takes it by value, which would consume a stream, and in Boost 1.81 does
// not compile for one that gives an exception and a value.
namespace boost::asio::detail {

template <class Signature, class T, class Executor>
class awaitable_async_op<Signature, troupe::ref<T>, Executor>
    : public troupe::detail::asio_awaiter<T, Executor> {
  using troupe::detail::asio_awaiter<T, Executor>::asio_awaiter;
};

template <class Signature, class T, class Executor>
class awaitable_async_op<Signature, troupe::stream<T>, Executor>
    : public troupe::detail::asio_awaiter<std::optional<T>, Executor> {
  using troupe::detail::asio_awaiter<std::optional<T>, Executor>::asio_awaiter;
};

}  // namespace boost::asio::detail
