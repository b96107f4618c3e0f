#pragma once

#include <array>
#include <string_view>
#include <tuple>

#include "troupe/detail/aggregate.hpp"
#include "troupe/detail/reflect.hpp"

/// Lists the data members that travel, for a class that is no plain struct. It may stand anywhere in the
/// class, also among the private members:
///
///     class account {
///       TROUPE_FIELDS(owner_, balance_);
///       ...
///     };
#define TROUPE_FIELDS(...) TROUPE_FIELDS_WITH_BASE(::troupe::detail::no_base, __VA_ARGS__)

/// The same, after the fields of a base that is a plain struct or lists its own.
#define TROUPE_FIELDS_WITH_BASE(Base, ...)            \
  auto troupe_fields() {                              \
    return std::tie(__VA_ARGS__);                     \
  }                                                   \
  static constexpr const char* troupe_field_names() { \
    return #__VA_ARGS__;                              \
  }                                                   \
  using troupe_base [[maybe_unused]] = Base;          \
  friend struct ::troupe::detail::listed_fields

namespace troupe::detail {

struct no_base {};

template <class T>
constexpr auto tie_fields(T& item);

/// Reaches what `TROUPE_FIELDS` declares, however private.
struct listed_fields {
  template <class T>
  static constexpr bool exist_in = requires { T::troupe_field_names(); };
  /// False if `T` has only inherited a list, which would leave out its own members.
  template <class T>
  static constexpr bool belong_to = requires {
    requires std::same_as<decltype(&T::troupe_fields), decltype(std::declval<T&>().troupe_fields()) (T::*)()>;
  };
  template <class T>
  static constexpr bool can_make = requires { T(); };

  template <class T>
  static T make() {
    return T();
  }
  template <class T>
  static constexpr std::string_view names() {
    return T::troupe_field_names();
  }
  template <class T>
  static typename T::troupe_base* base();
  template <class T>
  static auto tie(T& item) {
    if constexpr (std::same_as<typename T::troupe_base, no_base>) {
      return item.troupe_fields();
    } else {
      return std::tuple_cat(tie_fields(static_cast<typename T::troupe_base&>(item)), item.troupe_fields());
    }
  }
};

template <class T>
concept lists_fields = std::is_class_v<T> && listed_fields::exist_in<T>;
template <class T>
concept plain_struct = std::is_class_v<T> && std::is_aggregate_v<T> && !lists_fields<T>;
template <class T>
concept has_fields = plain_struct<T> || lists_fields<T>;

/// References to the fields. Those of a class that lists them are mutable even if `item` is not.
template <class T>
constexpr auto tie_fields(T& item) {
  using type = std::remove_const_t<T>;
  if constexpr (lists_fields<type>) {
    static_assert(
        listed_fields::belong_to<type>,
        "this class only inherits its list of fields: add TROUPE_FIELDS_WITH_BASE(base, own fields)");
    return listed_fields::tie(const_cast<type&>(item));
  } else if constexpr (!std::is_aggregate_v<type>) {
    static_assert(sizeof(T) == 0, "this base is no plain struct: add TROUPE_FIELDS(its fields) to it");
    return std::tuple{};
  } else if constexpr (aggregates::has_base<type>) {
    static_assert(sizeof(T) == 0,
                  "this struct has a base class: add TROUPE_FIELDS_WITH_BASE(base, own fields) to it");
    return std::tuple{};
  } else if constexpr (aggregates::member_count<type> > aggregates::fields_max) {
    static_assert(sizeof(T) == 0, "this struct has over 100 fields: add TROUPE_FIELDS(its fields) to it");
    return std::tuple{};
  } else {
    return tie_members(item, aggregates::members<aggregates::member_count<type>>{});
  }
}

template <class T>
using field_references = decltype(tie_fields(std::declval<T&>()));
template <class T>
inline constexpr std::size_t field_count = std::tuple_size_v<field_references<T>>;
template <std::size_t Index, class T>
struct field_at {
  using type = std::remove_cvref_t<std::tuple_element_t<Index, field_references<T>>>;
};
template <std::size_t Index, class T>
using field_type = typename field_at<Index, T>::type;

/// Calls `visit(field, index)` for each field, in order.
template <class T, class Visit>
void for_each_field(T& item, const Visit& visit) {
  [[maybe_unused]] const auto fields = tie_fields(item);
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    (visit(std::get<Index>(fields), Index), ...);
  }(std::make_index_sequence<field_count<std::remove_const_t<T>>>{});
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
  if constexpr (lists_fields<T>) {
    using base = std::remove_pointer_t<decltype(listed_fields::base<T>())>;
    if constexpr (Index < field_count<base>) {
      return field_name<base, Index>();
    } else {
      std::string_view names = listed_fields::names<T>();
      for (std::size_t i = field_count<base>; i < Index; ++i) names.remove_prefix(names.find(',') + 1);
      return last_identifier(names.substr(0, names.find(',')));
    }
  } else {
    constexpr auto* address = __builtin_addressof(std::get<Index>(tie_fields(specimen<T>.object)));
    return last_identifier(constant_name<field_address<field_type<Index, T>>{address}>);
  }
}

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
