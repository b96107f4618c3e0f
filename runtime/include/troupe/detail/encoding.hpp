#pragma once

// Maps C++ types onto encoded values. Containers are recognised by shape, which spares including them.

#include <concepts>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <variant>

#include "troupe/codec.hpp"
#include "troupe/detail/standard_types.hpp"
#include "troupe/fields.hpp"

namespace troupe::detail {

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
concept owning_pointer =
    (is_instance<T, std::shared_ptr> && std::same_as<T, std::shared_ptr<typename T::element_type>> &&
     !std::same_as<T, object>) ||
    (is_instance<T, std::unique_ptr> && std::same_as<T, std::unique_ptr<typename T::element_type>>);
/// Types with a value that encodes as `none`, which an `optional` around them must tell from its own.
template <class T>
concept nullable =
    is_instance<T, std::optional> || std::same_as<T, std::monostate> || (owning_pointer<T> && !has_codec<T>);

template <class T>
constexpr void cannot_encode() {
  if constexpr (is_view<T>) {
    static_assert(sizeof(T) == 0, "a view can only be a whole parameter: use the type that owns the data");
  } else if constexpr (std::is_pointer_v<T>) {
    static_assert(sizeof(T) == 0,
                  "a pointer means nothing in another process: pass the value, a span or a unique_ptr");
  } else if constexpr (requires { T::RowsAtCompileTime; }) {
    static_assert(sizeof(T) == 0,
                  "include <troupe/eigen.hpp>, and give a Matrix or an Array, not an expression");
  } else if constexpr (requires(T message) { message.SerializeAsString(); }) {
    static_assert(sizeof(T) == 0, "include <troupe/protobuf.hpp> to pass a protobuf message");
  } else {
    static_assert(sizeof(T) == 0,
                  "troupe cannot encode this type: add TROUPE_FIELDS(its fields) to it, or specialise "
                  "troupe::codec<T>");
  }
}

[[noreturn]] void throw_sliced(const std::type_info& actual, std::string_view declared);

/// Only the base's part of a derived object would arrive.
template <class T>
void require_unsliced([[maybe_unused]] const T& item) {
#ifdef __cpp_rtti
  if constexpr (std::is_polymorphic_v<T>) {
    if (typeid(item) != typeid(T)) throw_sliced(typeid(item), type_name<T>);
  }
#endif
}

template <class Pointer>
void write_pointer(writer out, const Pointer& pointer) {
  using held = std::remove_const_t<typename Pointer::element_type>;
  const auto write = [&] { write_value<held>(nullable<held> ? out.list(1)[0] : out, *pointer); };
  if (!pointer) return;
  require_unsliced(*pointer);
  if constexpr (is_instance<Pointer, std::shared_ptr>) {
    if (pointer.use_count() > 1) return out.shared(pointer, &type_name<held>, write);
  }
  write();
}

template <class Pointer>
Pointer read_pointer(const reader& in) {
  using held = std::remove_const_t<typename Pointer::element_type>;
  if (in.kind() == value_kind::none) return nullptr;
  // With `new` the object is made in its place, so it need not be movable.
  const auto read = [&] {
    return std::unique_ptr<held>{new held(read_value<held>(nullable<held> ? in.list().sized(1)[0] : in))};
  };
  if constexpr (is_instance<Pointer, std::shared_ptr>) {
    return std::static_pointer_cast<held>(
        in.shared(&type_name<held>, [&] { return std::shared_ptr<void>{read()}; }));
  } else {
    return read();
  }
}

template <class T>
void write_fields(writer out, const T& item) {
  [[maybe_unused]] list_writer fields = out.record(field_names<T>, field_count<T>);
  for_each_field(item, [&](const auto& field, std::size_t i) { write_value(fields[i], field); });
}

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
  } else if constexpr (has_encoding<T>) {
    encoding<T>::write(out, item);
  } else if constexpr (scalar<T>) {
    write_scalar(out, item);
  } else if constexpr (std::is_array_v<T>) {
    write_items<std::remove_extent_t<T>>(out, item);
  } else if constexpr (lists_fields<T>) {
    require_unsliced(item);
    write_fields(out, item);
  } else if constexpr (owning_pointer<T>) {
    write_pointer(out, item);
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
    write_fields(out, item);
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

/// A C array can be neither returned nor assigned.
template <class Field>
void read_into(const reader& in, Field& field) {
  using item = std::remove_extent_t<Field>;
  if constexpr (!std::is_array_v<Field>) {
    field = read_value<Field>(in);
  } else if constexpr ((element<item> && !std::same_as<item, bool>) || complex_like<item> ||
                       std::same_as<item, std::byte>) {
    const typename view_traits<std::span<const item, std::extent_v<Field>>>::storage items{in};
    std::memcpy(static_cast<void*>(field), items.view().data(), sizeof field);
  } else {
    const list_reader items = in.list().sized(std::extent_v<Field>);
    for (std::size_t i = 0; i < items.size(); ++i) read_into(items[i], field[i]);
  }
}

/// Fields are matched by name, and one that was not stored keeps its value. So a stored struct may grow.
template <class T>
void read_fields(const reader& in, T& item) {
  if (in.kind() == value_kind::record && in.record_names() == field_names<T>) {
    [[maybe_unused]] const list_reader fields = in.record();
    return for_each_field(item, [&](auto& field, std::size_t i) { read_into(fields[i], field); });
  }
  [[maybe_unused]] const field_finder fields{in, field_names<T>};
  for_each_field(item, [&](auto& field, std::size_t i) {
    if (const auto& stored = fields[i]) read_into(*stored, field);
  });
}

template <class T, std::size_t... Index>
constexpr bool has_array_field(std::index_sequence<Index...>) {
  return (std::is_array_v<field_type<Index, T>> || ...);
}

template <class T, std::size_t... Index>
T read_struct(const reader& in, std::index_sequence<Index...> all) {
  constexpr bool has_array = has_array_field<T>(all);
  constexpr bool can_assign = std::is_default_constructible_v<T> && std::is_move_assignable_v<T>;
  static_assert(
      can_assign || !has_array,
      "a struct with a C array must be default-constructible and have no const field: use std::array");
  if constexpr (!has_array) {
    if (in.kind() == value_kind::record && in.record_names() == field_names<T>) {
      [[maybe_unused]] const list_reader fields = in.record();
      return T{read_value<field_type<Index, T>>(fields[Index])...};
    }
  }
  if constexpr (can_assign) {
    T item{};
    read_fields(in, item);
    return item;
  }
  in.mismatch(type_name<T>);
}

template <class T, std::size_t... Index>
constexpr bool is_made_from_fields(std::index_sequence<Index...>) {
  return std::is_constructible_v<T, const field_type<Index, T>&...>;
}

template <class T, std::size_t... Index>
T read_listed(const reader& in, std::index_sequence<Index...> all) {
  if constexpr (listed_fields::can_make<T>) {
    T item = listed_fields::make<T>();
    read_fields(in, item);
    return item;
  } else if constexpr (is_made_from_fields<T>(all)) {
    const field_finder fields{in, field_names<T>};
    if ((!fields[Index] || ...)) in.mismatch(type_name<T>);
    std::tuple<field_type<Index, T>...> values{read_value<field_type<Index, T>>(*fields[Index])...};
    T item(std::as_const(std::get<Index>(values))...);
    // The constructor may change what it is given, or take it in another order.
    tie_fields(item) = std::move(values);
    return item;
  } else {
    static_assert(sizeof(T) == 0,
                  "troupe cannot make this class: give it a default constructor, which may be private");
    __builtin_unreachable();
  }
}

template <class T>
T read_value(const reader& in) {
  if constexpr (has_codec<T>) {
    using encoded = std::remove_cvref_t<decltype(codec<T>::encode(std::declval<const T&>()))>;
    return codec<T>::decode(read_value<encoded>(in));
  } else if constexpr (has_encoding<T>) {
    return encoding<T>::read(in);
  } else if constexpr (lists_fields<T>) {
    return read_listed<T>(in, std::make_index_sequence<field_count<T>>{});
  } else if constexpr (owning_pointer<T>) {
    return read_pointer<T>(in);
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
  if constexpr (is_view<T> && !has_codec<T>) {
    return encode_with([&](writer out) { view_traits<T>::write(out, item); }, placement);
  } else {
    return encode_with([&](writer out) { write_value(out, item); }, placement);
  }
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
