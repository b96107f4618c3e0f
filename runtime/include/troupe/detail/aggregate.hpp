#pragma once

// The fields of an aggregate. They are counted by trying initialisers, and reached by a structured binding.

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace troupe::detail::aggregates {

inline constexpr std::size_t fields_max = 100;

/// The qualifiers make a member's own converting constructor the better match, where both would fit.
struct any_field {
  template <class Field>
  operator Field() const&& {  // NOLINT(google-explicit-constructor)
    __builtin_unreachable();
  }
};

template <class T>
struct base_of {
  template <class Base>
    requires(std::is_base_of_v<Base, T> && !std::same_as<Base, T>)
  operator Base() const&& {  // NOLINT(google-explicit-constructor)
    __builtin_unreachable();
  }
};

template <std::size_t>
using any_field_at = any_field;

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

template <class T, std::size_t... Index>
constexpr bool takes(std::index_sequence<Index...>) {
  return requires { T{any_field_at<Index>{}...}; };
}

template <class T, std::size_t... Index>
constexpr bool takes_base_first(std::index_sequence<Index...>) {
  return requires { T{base_of<T>{}, any_field_at<Index>{}...}; };
}

/// A pair of braces stands for a whole member, where a bare initialiser stands for one element of an array.
template <class T, std::size_t... Before, std::size_t... After>
constexpr bool takes_braces(std::index_sequence<Before...>, std::index_sequence<After...>) {
  return requires { T{any_field_at<Before>{}..., {}, any_field_at<After>{}...}; };
}

#pragma GCC diagnostic pop

/// The most initialisers that `T` takes, given that it takes `Known`. Steps grow, and then shrink.
template <class T, std::size_t Known, std::size_t Step = 1, bool Grows = true>
constexpr std::size_t most_initialisers() {
  if constexpr (Step == 0) {
    return Known;
  } else if constexpr (takes<T>(std::make_index_sequence<Known + Step>{})) {
    return most_initialisers<T, Known + Step, (Grows ? 2 * Step : Step / 2), Grows>();
  } else {
    return most_initialisers<T, Known, Step / 2, false>();
  }
}

/// Counts each element of a C array. A member without a default makes shorter lists invalid too.
template <class T, std::size_t Least = 0>
constexpr std::size_t count_initialisers() {
  if constexpr (takes<T>(std::make_index_sequence<Least>{})) {
    return most_initialisers<T, Least>();
  } else if constexpr (Least < 4 * fields_max) {
    return count_initialisers<T, Least + 1>();
  } else {
    return Least;
  }
}

/// How many initialisers may follow braces at `Position`: a number in `[Least, Most]`.
template <class T, std::size_t Position, std::size_t Least, std::size_t Most>
constexpr std::size_t initialisers_after() {
  constexpr std::size_t tried = Least == 0 && Most > 0 ? 1 : (Least + Most + 1) / 2;
  if constexpr (Least == Most) {
    return Least;
  } else if constexpr (takes_braces<T>(std::make_index_sequence<Position>{},
                                       std::make_index_sequence<tried>{})) {
    return initialisers_after<T, Position, tried, Most>();
  } else {
    return initialisers_after<T, Position, Least, tried - 1>();
  }
}

/// The members from the one whose first initialiser is at `Position`, where `Left` initialisers remain.
template <class T, std::size_t Position, std::size_t Left>
constexpr std::size_t count_members() {
  constexpr std::make_index_sequence<Position> before{};
  if constexpr (Left <= 1) {
    return Left;
  } else if constexpr (takes_braces<T>(
                           before, std::make_index_sequence<Left - 1>{})) {  // NOLINT(bugprone-branch-clone)
    return 1 + count_members<T, Position + 1, Left - 1>();
  } else if constexpr (takes_braces<T>(before, std::index_sequence<>{})) {
    constexpr std::size_t after = initialisers_after<T, Position, 0, Left - 2>();
    return 1 + count_members<T, Position + Left - after, after>();
  } else {
    return 1 + count_members<T, Position + 1, Left - 1>();
  }
}

/// Parentheses allow no initialiser to reach into an array, so one try rules arrays out.
template <class T, std::size_t... Index>
constexpr bool lacks_arrays(std::index_sequence<Index...>) {
#if __cpp_aggregate_paren_init && !defined(__clang__)
  return requires { T(any_field_at<Index>{}...); };
#else
  return false;
#endif
}

template <class T>
inline constexpr std::size_t initialiser_count = count_initialisers<T>();

template <class T>
inline constexpr bool has_base = [] {
  if constexpr (initialiser_count<T> == 0) {
    return false;
  } else {
    return takes_base_first<T>(std::make_index_sequence<initialiser_count<T> - 1>{});
  }
}();

template <class T>
inline constexpr std::size_t member_count = [] {
  if constexpr (lacks_arrays<T>(std::make_index_sequence<initialiser_count<T>>{})) {
    return initialiser_count<T>;
  } else {
    return count_members<T, 0, initialiser_count<T>>();
  }
}();

template <std::size_t Count>
struct members {};

template <class T>
constexpr std::tuple<> tie_members(T&, members<0>) {
  return {};
}

#define TROUPE_TIE(count, ...)                          \
  template <class T>                                    \
  constexpr auto tie_members(T& item, members<count>) { \
    auto& [__VA_ARGS__] = item;                         \
    return std::tie(__VA_ARGS__);                       \
  }
// NOLINTBEGIN(bugprone-macro-parentheses): the counts are literals
#define TROUPE_TIE_5(count, p, ...)                    \
  TROUPE_TIE(count, __VA_ARGS__)                       \
  TROUPE_TIE(count + 1, __VA_ARGS__, p##1)             \
  TROUPE_TIE(count + 2, __VA_ARGS__, p##1, p##2)       \
  TROUPE_TIE(count + 3, __VA_ARGS__, p##1, p##2, p##3) \
  TROUPE_TIE(count + 4, __VA_ARGS__, p##1, p##2, p##3, p##4)
#define TROUPE_5(p) p##0, p##1, p##2, p##3, p##4
#define TROUPE_TIE_25(count, p, ...)                                                          \
  TROUPE_TIE_5(count, p##a, __VA_ARGS__)                                                      \
  TROUPE_TIE_5(count + 5, p##b, __VA_ARGS__, TROUPE_5(p##v))                                  \
  TROUPE_TIE_5(count + 10, p##c, __VA_ARGS__, TROUPE_5(p##v), TROUPE_5(p##w))                 \
  TROUPE_TIE_5(count + 15, p##d, __VA_ARGS__, TROUPE_5(p##v), TROUPE_5(p##w), TROUPE_5(p##x)) \
  TROUPE_TIE_5(count + 20, p##e, __VA_ARGS__, TROUPE_5(p##v), TROUPE_5(p##w), TROUPE_5(p##x), TROUPE_5(p##y))
// NOLINTEND(bugprone-macro-parentheses)
#define TROUPE_25(p) TROUPE_5(p##a), TROUPE_5(p##b), TROUPE_5(p##c), TROUPE_5(p##d), TROUPE_5(p##e)

TROUPE_TIE_25(1, last, first)
TROUPE_TIE_25(26, last, first, TROUPE_25(a))
TROUPE_TIE_25(51, last, first, TROUPE_25(a), TROUPE_25(b))
TROUPE_TIE_25(76, last, first, TROUPE_25(a), TROUPE_25(b), TROUPE_25(c))

#undef TROUPE_25
#undef TROUPE_TIE_25
#undef TROUPE_5
#undef TROUPE_TIE_5
#undef TROUPE_TIE

}  // namespace troupe::detail::aggregates
