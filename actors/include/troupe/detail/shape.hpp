#pragma once

// Types as data. An ingress maps JSON with these, so it can serve an executable other than its own.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "troupe/detail/encoding.hpp"
#include "troupe/generator.hpp"
#include "troupe/http.hpp"

namespace troupe::detail {

enum class shape_kind : std::uint8_t {
  opaque,  ///< A type with no form in JSON.
  nothing,
  number,  ///< Includes `bool`.
  text,
  optional,
  variant,
  list,
  numbers,  ///< A list that is encoded packed.
  tensor,
  map,
  tuple,
  record,
  stream,
  request,
  response,
  any,       ///< Whatever the JSON or the value holds, for a language without types.
  exchange,  ///< A request as ASGI has it, or the response to one. See actors/messages/exchanges.hpp.
};

/// A position in a table of shapes, which lets a type contain itself.
using shape_index = std::uint32_t;

struct shape {
  shape_kind kind = shape_kind::opaque;
  std::vector<shape_index> parts{};
  dtype type{};                       ///< For a number, numbers or a tensor.
  std::optional<std::size_t> size{};  ///< For a list that is a `std::array`.
  std::string field_names{};          ///< For a record. A comma follows each name.
  std::string name{};
};

class shape_table {
public:
  template <class T>
  shape_index add() {
    return add(type_name<T>, [](shape_table& table) { return table.shape_of<T>(); });
  }

  std::vector<shape> shapes;

private:
  /// The address of `name` tells types apart, since two may print alike.
  shape_index add(const std::string_view& name, shape (*make)(shape_table&));

  template <class T, template <std::size_t, class> class Part, std::size_t... Index>
  std::vector<shape_index> parts_of(std::index_sequence<Index...>) {
    return {add<std::remove_const_t<typename Part<Index, T>::type>>()...};
  }

  template <class T>
  shape record_of() {
    return {.kind = shape_kind::record,
            .parts = parts_of<T, field_at>(std::make_index_sequence<field_count<T>>{}),
            .field_names = std::string{field_names<T>}};
  }

  /// The cases must match those of `write_value`.
  template <class T>
  shape shape_of() {
    using enum shape_kind;
    if constexpr (std::is_void_v<T> || std::same_as<T, std::monostate>) {
      return {nothing};
    } else if constexpr (std::same_as<T, http_request> || std::same_as<T, http_response>) {
      return {std::same_as<T, http_request> ? request : response};
    } else if constexpr (is_instance<T, generator>) {
      return {stream, {add<typename T::value_type>()}};
    } else if constexpr (std::same_as<T, any_tensor>) {
      return {tensor, {}, dtype::float32};
    } else if constexpr (std::derived_from<T, any_tensor>) {
      return {tensor, {}, dtype_of<typename T::value_type>};
    } else if constexpr (has_codec<T>) {
      return shape_of<std::remove_cvref_t<decltype(codec<T>::encode(std::declval<const T&>()))>>();
    } else if constexpr (has_encoding<T>) {
      return shape_of<typename encoding<T>::like>();
    } else if constexpr (std::is_array_v<T>) {
      shape items = shape_of<std::vector<std::remove_extent_t<T>>>();
      items.size = std::extent_v<T>;
      return items;
    } else if constexpr (lists_fields<T>) {  // NOLINT(bugprone-branch-clone): the order matters
      return record_of<T>();
    } else if constexpr (owning_pointer<T>) {
      return {optional, {add<std::remove_const_t<typename T::element_type>>()}};
    } else if constexpr (std::is_enum_v<T>) {
      return shape_of<std::underlying_type_t<T>>();
    } else if constexpr (scalar<T>) {
      return {number, {}, dtype_of<T>};
    } else if constexpr (std::same_as<T, std::string>) {
      return {text};
    } else if constexpr (is_instance<T, std::optional>) {
      return {optional, {add<typename T::value_type>()}};
    } else if constexpr (is_instance<T, std::variant>) {
      return {variant,
              parts_of<T, std::variant_alternative>(std::make_index_sequence<std::variant_size_v<T>>{})};
    } else if constexpr (packed_numbers<T>) {
      return {numbers, {}, dtype_of<typename T::value_type>};
    } else if constexpr (map_like<T>) {
      return {map, {add<typename T::key_type>(), add<typename T::mapped_type>()}};
    } else if constexpr (growable<T>) {
      return {list, {add<typename T::value_type>()}};
    } else if constexpr (fixed_array<T>) {
      return {list, {add<typename T::value_type>()}, {}, std::tuple_size_v<T>};
    } else if constexpr (tuple_like<T>) {
      return {tuple, parts_of<T, std::tuple_element>(std::make_index_sequence<std::tuple_size_v<T>>{})};
    } else if constexpr (plain_struct<T> && !std::same_as<T, actor_object>) {
      return record_of<T>();
    } else {
      return {opaque};
    }
  }

  std::vector<const void*> types_;
};

using shape_adder = shape_index (*)(shape_table&);

template <class T>
shape_index add_shape(shape_table& table) {
  return table.add<T>();
}

}  // namespace troupe::detail
