#pragma once

// A node's type does not list its graph's inputs, so `execute` checks them at run time against these tags.

#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>

#include "troupe/detail/shape.hpp"
#include "troupe/ref.hpp"

namespace troupe::detail::dag {

/// A value may be given for another type of its family, and an integer for a real.
enum class type_family : std::uint8_t { other, integer, real, tensor, nothing };

/// Each type has one tag, so comparing the tags' addresses compares the types.
struct type_tag {
  std::string_view name;
  type_family family;
  const type_tag* wrapped;  ///< The value type of an `optional`, or null.
};

template <class T>
inline constexpr type_family family_of = std::integral<T> && !std::same_as<T, bool> ? type_family::integer
                                         : std::floating_point<T>                   ? type_family::real
                                         : std::derived_from<T, any_tensor>         ? type_family::tensor
                                         : std::same_as<T, std::nullopt_t>          ? type_family::nothing
                                                                                    : type_family::other;

template <class T>
inline constexpr type_tag tag_of{type_name<T>, family_of<T>, nullptr};
template <class T>
inline constexpr type_tag tag_of<std::optional<T>>{type_name<std::optional<T>>, type_family::other,
                                                   &tag_of<T>};

struct declared_input {
  const type_tag* type;
  /// Throws `input_error` for a value that does not fit, such as a number out of range.
  void (*check)(const value&);
  shape_adder add_shape;
};

template <class T>
declared_input declare() {
  return {&tag_of<T>, [](const value& given) { decode<T>(given); }, &add_shape<T>};
}

struct given_input {
  const type_tag* type = nullptr;
  value encoded{};
  /// The value type of a ref. A ref stands in for its value unless the input is itself declared as a ref.
  const type_tag* awaited_type = nullptr;
};

template <class T>
given_input give(const T& input) {
  if constexpr (std::same_as<T, std::nullopt_t>) {
    return {&tag_of<T>};
  } else if constexpr (is_instance<T, ref>) {
    return {&tag_of<T>, encode(inside_of(input)), &tag_of<typename T::value_type>};
  } else {
    return {&tag_of<owned_t<T>>, encode(own(input))};
  }
}

template <class... Inputs>
std::array<given_input, sizeof...(Inputs)> give_all(const Inputs&... inputs) {
  return {give(inputs)...};
}

}  // namespace troupe::detail::dag
