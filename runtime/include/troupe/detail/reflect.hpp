#pragma once

// The names of types and functions, cut from what the compiler prints for a template's arguments.

#include <cstddef>
#include <string_view>
#include <tuple>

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

template <class... Types>
struct type_list {
  static constexpr std::size_t size = sizeof...(Types);
  template <std::size_t Index>
  using at = std::tuple_element_t<Index, std::tuple<Types...>>;
};

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

}  // namespace troupe::detail
