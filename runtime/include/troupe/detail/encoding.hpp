#pragma once

// Maps C++ types onto encoded values. Containers are recognised by shape, which spares including them.

#include <concepts>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "troupe/codec.hpp"
#include "troupe/detail/reflect.hpp"
#include "troupe/detail/value.hpp"

namespace troupe::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance<Template<Arguments...>, Template> = true;

template <class T>
concept has_codec = requires(const T& t) { codec<T>::encode(t); };
template <class T>
concept growable = requires(T t, typename T::value_type item) { t.insert(t.end(), std::move(item)); };
template <class T>
concept map_like = growable<T> && requires { typename T::mapped_type; };
template <class T>
concept packed_numbers = growable<T> && element<typename T::value_type> && requires(T t) { t.data(); };
template <class T>
concept tuple_like = requires { std::tuple_size<T>::value; };
template <class T>
concept fixed_array = tuple_like<T> && requires(T t) { t.data(); };
template <class T>
concept plain_struct = std::is_class_v<T> && std::is_aggregate_v<T>;
/// Types with a value that encodes as `none`, which an `optional` around them must tell from its own.
template <class T>
concept nullable = is_instance<T, std::optional> || std::same_as<T, std::monostate>;

template <class T>
constexpr void cannot_encode() {
  static_assert(sizeof(T) == 0,
                "troupe cannot encode this type: make it a plain struct, or specialise troupe::codec<T>");
}

template <class T>
void write_value(writer out, const T& item);
template <class T>
T read_value(const reader& in);

template <class... Items>
void write_each([[maybe_unused]] list_writer out, const Items&... items) {
  [[maybe_unused]] std::size_t index = 0;
  (write_value(out[index++], items), ...);
}

template <class T>
void write_container(writer out, const T& items) {
  std::size_t index = 0;
  if constexpr (packed_numbers<T>) {
    out.array(dtype_of<typename T::value_type>, std::as_bytes(std::span{items}));
  } else if constexpr (map_like<T>) {
    list_writer pairs = out.map(items.size());
    for (const auto& [key, mapped] : items) {
      write_value(pairs[index++], key);
      write_value(pairs[index++], mapped);
    }
  } else {
    list_writer list = out.list(items.size());
    for (const auto& item : items) write_value<typename T::value_type>(list[index++], item);
  }
}

template <class T>
concept scalar = std::is_enum_v<T> || std::integral<T> || std::same_as<T, float> || std::same_as<T, double>;

template <scalar T>
void write_scalar(writer out, T item) {
  if constexpr (std::same_as<T, bool>) {
    out.boolean(item);
  } else if constexpr (std::is_enum_v<T>) {
    write_scalar(out, static_cast<std::underlying_type_t<T>>(item));
  } else if constexpr (std::signed_integral<T>) {
    out.integer(item);
  } else if constexpr (std::unsigned_integral<T>) {
    out.unsigned_integer(item);
  } else {
    out.real(item);
  }
}

template <class T>
void write_value(writer out, const T& item) {
  if constexpr (has_codec<T>) {
    write_value(std::is_reference_v<decltype(codec<T>::encode(item))> ? out : out.copying(),
                codec<T>::encode(item));
  } else if constexpr (scalar<T>) {
    write_scalar(out, item);
  } else if constexpr (std::same_as<T, std::string>) {
    out.text(item);
  } else if constexpr (std::same_as<T, buffer>) {
    out.bytes(item);
  } else if constexpr (std::same_as<T, any_tensor>) {
    out.tensor(item);
  } else if constexpr (std::same_as<T, object>) {
    if (item) out.ref(item);
  } else if constexpr (std::same_as<T, actor_object>) {
    if (item.held) out.handle(item.held);
  } else if constexpr (std::same_as<T, std::monostate>) {
    // A slot starts as none.
  } else if constexpr (is_instance<T, std::optional>) {
    if (item) write_value(nullable<typename T::value_type> ? out.list(1)[0] : out, *item);
  } else if constexpr (is_instance<T, std::variant>) {
    std::visit([&](const auto& held) { write_each(out.list(2), item.index(), held); }, item);
  } else if constexpr (growable<T> || fixed_array<T>) {
    write_container(out, item);
  } else if constexpr (tuple_like<T>) {
    std::apply([&](const auto&... parts) { write_each(out.list(sizeof...(parts)), parts...); }, item);
  } else if constexpr (plain_struct<T>) {
    [[maybe_unused]] list_writer fields = out.record(field_names<T>, field_count<T>);
    boost::pfr::for_each_field(item,
                               [&](const auto& field, std::size_t i) { write_value(fields[i], field); });
  } else {
    cannot_encode<T>();
  }
}

template <class T>
T read_container(const reader& in) {
  T items;
  if constexpr (packed_numbers<T>) {
    if (in.kind() == value_kind::array || in.kind() == value_kind::tensor) {
      const auto bytes = in.array(dtype_of<typename T::value_type>);
      items.resize(bytes.size() / sizeof(typename T::value_type));
      if (!items.empty()) std::memcpy(items.data(), bytes.data(), bytes.size());
      return items;
    }
  }
  if constexpr (map_like<T>) {
    const list_reader pairs = in.map();
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
      items.emplace_hint(items.end(), read_value<typename T::key_type>(pairs[i]),
                         read_value<typename T::mapped_type>(pairs[i + 1]));
    }
  } else {
    const list_reader list = in.list();
    if constexpr (requires { items.reserve(0); }) items.reserve(list.size());
    for (std::size_t i = 0; i < list.size(); ++i) {
      items.insert(items.end(), read_value<typename T::value_type>(list[i]));
    }
  }
  return items;
}

template <class T, std::size_t... Index>
T read_tuple(const reader& in, std::index_sequence<Index...>) {
  [[maybe_unused]] const list_reader parts = in.list().sized(sizeof...(Index));
  return T{read_value<std::remove_const_t<std::tuple_element_t<Index, T>>>(parts[Index])...};
}

template <class T, std::size_t Index = 0>
T read_variant(std::size_t held, const reader& in) {
  if constexpr (Index + 1 < std::variant_size_v<T>) {
    if (held != Index) return read_variant<T, Index + 1>(held, in);
  }
  return T{std::in_place_index<Index>, read_value<std::variant_alternative_t<Index, T>>(in)};
}

/// Fields are matched by name, and one that was not stored keeps its default. So a stored struct may grow.
template <class T, std::size_t... Index>
T read_struct(const reader& in, std::index_sequence<Index...>) {
  if (in.kind() == value_kind::record && in.record_names() == field_names<T>) {
    [[maybe_unused]] const list_reader fields = in.record();
    return T{read_value<std::remove_const_t<boost::pfr::tuple_element_t<Index, T>>>(fields[Index])...};
  }
  if constexpr (std::is_default_constructible_v<T> && std::is_move_assignable_v<T>) {
    T item{};
    [[maybe_unused]] const field_finder fields{in, field_names<T>};
    boost::pfr::for_each_field(item, [&]<class Field>(Field& field, std::size_t i) {
      if (const auto& stored = fields[i]) field = read_value<Field>(*stored);
    });
    return item;
  }
  in.mismatch(type_name<T>);
}

template <class T>
T read_value(const reader& in) {
  if constexpr (has_codec<T>) {
    using encoded = std::remove_cvref_t<decltype(codec<T>::encode(std::declval<const T&>()))>;
    return codec<T>::decode(read_value<encoded>(in));
  } else if constexpr (std::same_as<T, bool>) {
    return in.boolean();
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(read_value<std::underlying_type_t<T>>(in));
  } else if constexpr (std::signed_integral<T>) {
    return static_cast<T>(in.integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::unsigned_integral<T>) {
    return static_cast<T>(in.unsigned_integer(std::numeric_limits<T>::max()));
  } else if constexpr (std::same_as<T, float> || std::same_as<T, double>) {
    return static_cast<T>(in.real());
  } else if constexpr (std::same_as<T, std::string>) {
    return std::string{in.text()};
  } else if constexpr (std::same_as<T, buffer>) {
    return in.bytes();
  } else if constexpr (std::same_as<T, any_tensor>) {
    return in.tensor();
  } else if constexpr (std::same_as<T, object>) {
    return in.ref();
  } else if constexpr (std::same_as<T, actor_object>) {
    return {in.handle()};
  } else if constexpr (std::same_as<T, std::monostate>) {
    return {};
  } else if constexpr (is_instance<T, std::optional>) {
    using held = typename T::value_type;
    if (in.kind() == value_kind::none) return std::nullopt;
    return T{std::in_place, read_value<held>(nullable<held> ? in.list().sized(1)[0] : in)};
  } else if constexpr (is_instance<T, std::variant>) {
    const list_reader parts = in.list().sized(2);
    return read_variant<T>(parts[0].unsigned_integer(std::variant_size_v<T> - 1), parts[1]);
  } else if constexpr (growable<T>) {
    return read_container<T>(in);
  } else if constexpr (fixed_array<T> && std::is_default_constructible_v<T>) {
    T items{};
    const list_reader list = in.list().sized(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) items[i] = read_value<typename T::value_type>(list[i]);
    return items;
  } else if constexpr (tuple_like<T>) {
    return read_tuple<T>(in, std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (plain_struct<T>) {
    return read_struct<T>(in, std::make_index_sequence<field_count<T>>{});
  } else {
    cannot_encode<T>();
    __builtin_unreachable();
  }
}

template <class T>
value encode(const T& item, large_values placement = large_values::to_store) {
  return encode_with([&](writer out) { write_value(out, item); }, placement);
}

template <class T>
T decode(const value& encoded) {
  if constexpr (!std::is_void_v<T>) {
    std::optional<T> item;
    decode_with(encoded, [&](const reader& in) { item.emplace(read_value<T>(in)); });
    return std::move(*item);
  }
}

}  // namespace troupe::detail
