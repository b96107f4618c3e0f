#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "troupe/codec.hpp"

namespace troupe {
namespace detail {

[[noreturn]] void refuse_number(long double given, int bits);

}  // namespace detail

/// A numeric option. Braces refuse to turn an `int` variable into a `double` or a `size_t` into an `int`;
/// this takes either, and throws `input_error` rather than drop an integer's high bits. A seed,
/// which is unsigned, takes any integer.
template <class T>
class number {
public:
  constexpr number() = default;

  template <class Given>
    requires std::integral<Given> || (std::floating_point<Given> && std::floating_point<T>)
  constexpr number(Given given) : value_{static_cast<T>(given)} {
    if constexpr (std::signed_integral<T>) {
      if (!std::in_range<T>(+given)) detail::refuse_number(given, sizeof(T) * 8);
    }
  }

  constexpr operator T() const { return value_; }
  constexpr T value() const { return value_; }

private:
  T value_{};
};

template <class T>
struct codec<number<T>> {
  static T encode(number<T> n) { return n; }
  static number<T> decode(T n) { return n; }
};

}  // namespace troupe
