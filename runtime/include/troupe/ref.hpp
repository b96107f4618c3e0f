#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "troupe/detail/awaiting.hpp"
#include "troupe/detail/encoding.hpp"
#include "troupe/errors.hpp"

// Including <future> would add 7% to the time that every program takes to compile.
// NOLINTBEGIN(cert-dcl58-cpp)
namespace std {
template <class>
class future;
template <class>
class promise;
}  // namespace std
// NOLINTEND(cert-dcl58-cpp)

namespace troupe {
namespace detail {

template <class T>
concept c_string = std::same_as<T, const char*> || std::same_as<T, char*>;
template <class T>
concept borrows = is_view<T> && !has_codec<T>;

template <class T>
struct owner_of {
  using type = std::conditional_t<c_string<T>, std::string, T>;
};
template <borrows T>
struct owner_of<T> {
  using type = typename view_traits<T>::owned;
};

/// The type in which a `T` travels: itself, except that a view becomes what it is a view of.
template <class T>
using owned_t = typename owner_of<std::decay_t<T>>::type;

template <class T>
decltype(auto) own(const T& item) {
  if constexpr (std::same_as<owned_t<T>, std::decay_t<T>>) {
    return item;
  } else if constexpr (std::is_constructible_v<owned_t<T>, const T&>) {
    return owned_t<T>(item);
  } else {
    return owned_t<T>(item.begin(), item.end());
  }
}

/// Encodes `own(item)`, without making that of a view.
template <class T>
value encode_owned(const T& item) {
  if constexpr (borrows<T>) {
    return encode(item);
  } else {
    return encode(own(item));
  }
}

/// Any duration as a `timeout`. One too long for nanoseconds to count means for ever.
template <class Rep, class Period>
timeout to_timeout(std::chrono::duration<Rep, Period> limit) {
  if (std::chrono::duration<double>{limit} > std::chrono::years{100}) return {};
  return std::chrono::duration_cast<std::chrono::nanoseconds>(limit);
}

template <class T>
class ref_source {
public:
  explicit ref_source(object held) : held_{std::move(held)} {}
  const object& pending() const { return held_; }
  T take() const { return decode<T>(get_for_user(held_)); }

private:
  object held_;
};

}  // namespace detail

/// A value that exists, or will, somewhere in the cluster. It lives while any process holds a ref to it.
/// Dropping a ref never cancels its call.
template <class T>
class ref {
public:
  using value_type = T;
  using stands_in_for = T;

  /// Refers to nothing.
  ref() = default;
  explicit ref(detail::object held) : held_{std::move(held)} {}

  /// Waits for the value, or throws the error that its call ended in.
  T get() const { return detail::decode<T>(detail::get_for_user(inside())); }

  /// Throws `timeout_error` if the call has not finished within `limit`.
  template <class Rep, class Period>
  T get(std::chrono::duration<Rep, Period> limit) const {
    return detail::decode<T>(detail::get_for_user(inside(), detail::to_timeout(limit)));
  }

  /// Calls `callback(*this)` once there is a value or an error. A process runs its callbacks one at a time,
  /// on a thread of their own.
  template <std::invocable<const ref&> Callback>
  void on_ready(Callback callback) const {
    detail::when_ready(inside(),
                       [self = *this, callback = std::move(callback)]() mutable { callback(self); });
  }

  /// Gets the value or the error as soon as there is one. Include `<future>` for it.
  std::future<T> future() const {
    const auto promise = std::make_shared<std::promise<T>>();
    detail::when_loaded(inside(), [promise, self = *this] {
      try {
        if constexpr (std::is_void_v<T>) {
          self.get();
          promise->set_value();
        } else {
          promise->set_value(self.get());
        }
      } catch (...) {
        promise->set_exception(std::current_exception());
      }
    });
    return promise->get_future();
  }

  /// Like `get`. A coroutine that is neither troupe's nor Asio's goes on where `on_ready` would call back.
  auto operator co_await() const { return detail::callback_awaiter{await_source()}; }

  /// With troupe/asio.hpp: `get` as an asynchronous operation of Asio.
  template <class Token, class Operation = detail::asio_operation<detail::ref_source<T>, Token>>
    requires requires { typename Operation::result; }
  auto operator()(Token&& token) const {
    return Operation::start(await_source(), std::forward<Token>(token));
  }

  /// The id that `troupe explain` takes and the dashboard shows.
  std::string id() const { return detail::id_of(inside()); }

  explicit operator bool() const { return held_ != nullptr; }
  friend bool operator==(const ref&, const ref&) = default;

private:
  friend codec<ref>;
  friend detail::access;

  const detail::object& inside() const {
    if (!held_) throw input_error{"this ref is empty: it was default-constructed or moved from"};
    return held_;
  }
  detail::ref_source<T> await_source() const { return detail::ref_source<T>{inside()}; }

  detail::object held_;
};

template <class T>
struct codec<ref<T>> {
  static const detail::object& encode(const ref<T>& r) { return r.held_; }
  static ref<T> decode(detail::object held) { return ref<T>{std::move(held)}; }
};

/// Stores a copy of `item`, so that many calls can share it.
template <class T>
[[nodiscard]] ref<detail::owned_t<T>> put(const T& item,
                                          std::source_location where = std::source_location::current()) {
  return ref<detail::owned_t<T>>{detail::put_value(detail::encode_owned(item), detail::call_site{where})};
}

template <class T>
T get(const ref<T>& wanted) {
  return wanted.get();
}

/// The values in order. Throws the first error at once, without waiting for the other calls, and
/// `timeout_error` unless all are there within `limit`. Refs to `void` are waited for.
template <class T, class Rep, class Period>
auto get(const std::vector<ref<T>>& refs, std::chrono::duration<Rep, Period> limit) {
  const auto object_at = [&](std::size_t index) -> const detail::object& {
    return detail::inside_of(refs[index]);
  };
  try {
    detail::await_values(refs.size(), object_at, detail::to_timeout(limit));
  } catch (const error&) {
    detail::rethrow_for_user();
  }
  if constexpr (!std::is_void_v<T>) {
    std::vector<T> values;
    values.reserve(refs.size());
    for (const ref<T>& each : refs) values.push_back(each.get());
    return values;
  }
}

template <class T>
auto get(const std::vector<ref<T>>& refs) {
  return troupe::get(refs, std::chrono::hours::max());
}

template <class T>
struct wait_result {
  std::vector<ref<T>> ready;
  std::vector<ref<T>> pending;
};

/// Waits until `count` refs have a value or an error, or until `limit` has passed. `ready` holds at most
/// `count`; both lists keep the order given.
template <class T, class Duration = std::chrono::hours>
wait_result<T> wait(const std::vector<ref<T>>& refs, std::size_t count = 1,
                    Duration limit = Duration::max()) {
  const std::vector<std::size_t> ready = detail::wait_for(
      refs.size(), [&](std::size_t index) -> const detail::object& { return detail::inside_of(refs[index]); },
      count, detail::to_timeout(limit));

  wait_result<T> result;
  result.pending.reserve(refs.size() - ready.size());
  for (std::size_t i = 0; i < refs.size(); ++i) {
    const bool is_ready = result.ready.size() < ready.size() && ready[result.ready.size()] == i;
    (is_ready ? result.ready : result.pending).push_back(refs[i]);
  }
  return result;
}

/// Gives up on a call, and on the calls that it has made: their refs, and the calls that wait for them, fail
/// with `cancelled_error`. A finished call is left as it is.
template <class T>
void cancel(const ref<T>& result) {
  detail::cancel_call(detail::inside_of(result));
}

}  // namespace troupe
