#pragma once

// Hashes the encoding of every type that an executable sends or receives, to derive `protocol_version`.

#include <string_view>
#include <vector>

#include "protocol/wire/frame.hpp"
#include "troupe/detail/encoding.hpp"

namespace troupe::detail {

/// FNV-1a.
constexpr std::uint32_t hash_text(std::string_view text, std::uint32_t hash = 2166136261) {
  for (const char c : text) hash = (hash ^ static_cast<std::uint8_t>(c)) * 16777619;
  return hash;
}

template <class... Parts>
constexpr std::uint32_t hash_parts(std::string_view label, Parts... parts) {
  std::uint32_t hash = hash_text(label);
  ((hash = hash_text("part", hash * 31 + static_cast<std::uint32_t>(parts))), ...);
  return hash;
}

constexpr message_kind kind_named(std::string_view name) {
  return static_cast<message_kind>(hash_text(name));
}

template <class T>
constexpr std::uint32_t compute_layout();

/// It follows `write_value`, and depends on nothing that differs between compilers.
template <class T>
inline constexpr std::uint32_t layout_of = compute_layout<std::remove_cvref_t<T>>();

/// The names of the first 32 values. The compiler prints one that has no name as its number.
template <class Enum, std::size_t... Index>
constexpr std::uint32_t enum_layout(std::index_sequence<Index...>) {
  return hash_parts("enum", hash_text(last_identifier(constant_name<static_cast<Enum>(Index)>))...);
}

template <class T>
constexpr std::uint32_t compute_layout() {
  if constexpr (has_codec<T>) {
    return layout_of<decltype(codec<T>::encode(std::declval<const T&>()))>;
  } else if constexpr (std::is_enum_v<T>) {
    return enum_layout<T>(std::make_index_sequence < std::same_as<std::underlying_type_t<T>, bool> ? 2
                                                                                                   : 32 > {});
  } else if constexpr (scalar<T>) {
    return hash_parts("number", sizeof(T), std::is_signed_v<T>, std::floating_point<T>,
                      std::same_as<T, bool>);
  } else if constexpr (std::same_as<T, std::string>) {
    return hash_text("text");
  } else if constexpr (std::same_as<T, object>) {
    return hash_text("ref");
  } else if constexpr (std::same_as<T, buffer> || std::same_as<T, any_tensor> ||
                       std::same_as<T, std::monostate>) {
    return hash_text(last_identifier(type_name<T>));
  } else if constexpr (is_instance<T, std::optional>) {
    return hash_parts("optional", layout_of<typename T::value_type>);
  } else if constexpr (is_instance<T, std::variant>) {
    return []<class... Held>(std::variant<Held...>*) {
      return hash_parts("variant", layout_of<Held>...);
    }(static_cast<T*>(nullptr));
  } else if constexpr (growable<T>) {
    return hash_parts(map_like<T> ? "map" : "list", layout_of<typename T::value_type>);
  } else if constexpr (tuple_like<T>) {
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      return hash_parts("tuple", layout_of<std::tuple_element_t<Index, T>>...);
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else {
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      return hash_parts(field_names<T>, layout_of<field_type<Index, T>>...);
    }(std::make_index_sequence<field_count<T>>{});
  }
}

struct wire_type {
  std::string_view name{};  ///< Of a struct, which may be a message and so have a kind. Otherwise empty.
  std::uint32_t layout = 0;
};

/// Complete once `main` has begun.
std::vector<wire_type>& wire_types();

template <class T>
inline const bool is_listed =
    (wire_types().push_back({plain_struct<T> && !tuple_like<T> && !std::same_as<T, std::monostate>
                                 ? last_identifier(type_name<T>)
                                 : "",
                             layout_of<T>}),
     true);

/// Does nothing when it is called: an executable that has this call lists the type before `main`.
template <class T>
void list_wire_type() {
  static_cast<void>(&is_listed<T>);
}

std::string_view name_of(message_kind kind);

/// It does not depend on the order of `types`. Throws `error` if two structs have the same kind.
std::uint32_t version_of(std::vector<wire_type> types);

}  // namespace troupe::detail
