#pragma once

// The names of types, functions and fields, cut from what the compiler prints for a template's arguments.

#include <array>
#include <boost/pfr/core.hpp>
#include <cstddef>
#include <string_view>
#include <utility>

namespace troupe::detail {

/// GCC prints `f() [with T = int]` and Clang `f() [T = int]`.
constexpr std::string_view template_argument(std::string_view printed) {
  printed.remove_suffix(1);
  return printed.substr(printed.find(" = ") + 3);
}

template <class T>
constexpr const char* print_type() {
  return __PRETTY_FUNCTION__;
}

template <auto Constant>
constexpr const char* print_constant() {
  return __PRETTY_FUNCTION__;
}

template <class T>
inline constexpr std::string_view type_name = template_argument(print_type<T>());

template <auto Constant>
inline constexpr std::string_view constant_name = template_argument(print_constant<Constant>());

constexpr bool is_identifier_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) > 127;
}

constexpr std::string_view last_identifier(std::string_view text) {
  while (!is_identifier_character(text.back())) text.remove_suffix(1);
  std::size_t start = text.size();
  while (start > 0 && is_identifier_character(text[start - 1])) --start;
  return text.substr(start);
}

/// Gives the fields of a `T` constant addresses without constructing one.
template <class T>
union unconstructed {
  constexpr unconstructed() : nothing{} {}
  constexpr ~unconstructed() {}  // NOLINT(modernize-use-equals-default): a default would be deleted
  char nothing;
  T object;
};

template <class T>
inline const unconstructed<T> specimen;

/// Clang 16 takes the address of a field as a template argument only inside a struct.
template <class Field>
struct field_address {
  const Field* address;
};

template <class T, std::size_t Index>
constexpr std::string_view field_name() {
  constexpr auto* address = __builtin_addressof(boost::pfr::get<Index>(specimen<T>.object));
  using field = std::remove_cvref_t<decltype(*address)>;
  return last_identifier(constant_name<field_address<field>{address}>);
}

template <class T>
inline constexpr std::size_t field_count = boost::pfr::tuple_size_v<T>;

template <class T>
inline constexpr auto joined_field_names = []<std::size_t... Index>(std::index_sequence<Index...>) {
  constexpr std::array<std::string_view, sizeof...(Index)> names{field_name<T, Index>()...};
  std::array<char, (0 + ... + (names[Index].size() + 1))> joined{};
  std::size_t end = 0;
  for (const std::string_view name : names) {
    for (const char c : name) joined[end++] = c;
    joined[end++] = ',';
  }
  return joined;
}(std::make_index_sequence<field_count<T>>{});

/// Every field's name followed by a comma: `x,y,`. A stored struct specialises it when a field is renamed.
template <class T>
inline constexpr std::string_view field_names{joined_field_names<T>.data(), joined_field_names<T>.size()};

}  // namespace troupe::detail
