#pragma once

// A container of refs or nodes may be given for a container of their values. Each of them becomes an argument
// of its own, and the encoded container names those by position, so no value is copied on its way.

#include <concepts>
#include <tuple>
#include <utility>

#include "troupe/detail/encoding.hpp"
#include "troupe/ref.hpp"

namespace troupe::detail {

template <class From, class To>
concept keeps_fraction = !(std::floating_point<From> && std::integral<To>);

template <class To, class Tensor>
concept takes_tensor = std::same_as<To, any_tensor> || std::same_as<typename encoding<To>::like, Tensor> ||
                       std::same_as<To, std::vector<typename Tensor::value_type>>;

/// Whether an encoded `From` decodes as a `To`.
template <class From, class To>
concept decodes_as = std::same_as<From, To> || std::same_as<std::optional<From>, To> ||
                     (std::is_arithmetic_v<From> && std::is_arithmetic_v<To> && keeps_fraction<From, To> &&
                      !std::same_as<From, bool> && !std::same_as<To, bool>) ||
                     (std::derived_from<From, any_tensor> && takes_tensor<To, From>);

/// Whether a `Given` lies in memory as the items of a `Wanted` do, which is what a `span` parameter travels
/// as.
template <class Given, class Wanted>
concept spans = is_instance<Wanted, std::vector> && !std::same_as<Given, Wanted> && !has_codec<Wanted> &&
                std::convertible_to<const Given&, std::span<const typename Wanted::value_type>>;

template <class Given, class Wanted>
concept converts_to = std::same_as<Given, Wanted> || spans<Given, Wanted> ||
                      (std::convertible_to<const owned_t<Given>&, Wanted> && keeps_fraction<Given, Wanted>);

template <class Wanted, class Given>
value encode_as(const Given& given, large_values placement = large_values::to_store) {
  if constexpr (spans<Given, Wanted>) {
    return encode(std::span<const typename Wanted::value_type>{given}, placement);
  } else if constexpr (borrows<Given> && std::same_as<owned_t<Given>, Wanted>) {
    return encode(given, placement);
  } else {
    const owned_t<Given>& owned = own(given);
    return encode(static_cast<const Wanted&>(owned), placement);
  }
}

/// Whether a `Given` is a ref or a node whose value is a `Wanted`.
template <class Given, class Wanted>
concept stands_in = decodes_as<typename Given::stands_in_for, Wanted>;

template <class Given, class Wanted>
concept same_length =
    tuple_like<Given> && tuple_like<Wanted> && std::tuple_size_v<Given> == std::tuple_size_v<Wanted>;

template <class Given, class Wanted>
concept same_keys =
    map_like<Given> && map_like<Wanted> && std::same_as<typename Given::key_type, typename Wanted::key_type>;

template <class Given, class Wanted>
concept both_lists =
    requires(const Given& items) {
      typename Given::value_type;
      items.begin();
      items.size();
    } && !map_like<Given> && !map_like<Wanted> &&
    (growable<Wanted> || (fixed_array<Wanted> && same_length<Given, Wanted>));

/// Whether a `Given` is or holds something that stands in, and with the values would be a `Wanted`.
template <class Given, class Wanted>
constexpr bool gathers() {
  if constexpr (stands_in<Given, Wanted>) {
    return true;
  } else if constexpr (converts_to<Given, Wanted>) {  // NOLINT(bugprone-branch-clone): alike for some types
    return false;
  } else if constexpr (is_instance<Wanted, std::optional>) {
    return !nullable<typename Wanted::value_type> && gathers<Given, typename Wanted::value_type>();
  } else if constexpr (same_keys<Given, Wanted>) {
    return gathers<typename Given::mapped_type, typename Wanted::mapped_type>();
  } else if constexpr (both_lists<Given, Wanted>) {
    return gathers<typename Given::value_type, typename Wanted::value_type>();
  } else if constexpr (same_length<Given, Wanted>) {
    return []<std::size_t... Index>(std::index_sequence<Index...>) {
      return ((gathers<std::tuple_element_t<Index, Given>, std::tuple_element_t<Index, Wanted>>() ||
               converts_to<std::tuple_element_t<Index, Given>, std::tuple_element_t<Index, Wanted>>)&&...);
    }(std::make_index_sequence<std::tuple_size_v<Given>>{});
  } else {
    return false;
  }
}

template <class Given, class Parameter>
concept gathered_as = !stands_in<Given, Parameter> && gathers<Given, Parameter>();

template <class Wanted, class Given, class Add>
void write_gathered(writer out, const Given& given, const Add& add) {
  [[maybe_unused]] std::size_t slot = 0;
  if constexpr (stands_in<Given, Wanted>) {
    out.argument(add(given));
  } else if constexpr (spans<Given, Wanted>) {
    write_items<typename Wanted::value_type>(out.copying(), given);
  } else if constexpr (converts_to<Given, Wanted>) {
    write_value<Wanted>(out.copying(), own(given));
  } else if constexpr (is_instance<Wanted, std::optional>) {
    write_gathered<typename Wanted::value_type>(out, given, add);
  } else if constexpr (same_keys<Given, Wanted>) {
    list_writer pairs = out.map(given.size());
    for (const auto& [key, mapped] : given) {
      write_value(pairs[slot++], key);
      write_gathered<typename Wanted::mapped_type>(pairs[slot++], mapped, add);
    }
  } else if constexpr (both_lists<Given, Wanted>) {
    list_writer items = out.list(given.size());
    for (const auto& item : given) write_gathered<typename Wanted::value_type>(items[slot++], item, add);
  } else {
    list_writer parts = out.list(std::tuple_size_v<Given>);
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (write_gathered<std::tuple_element_t<Index, Wanted>>(parts[Index], std::get<Index>(given), add), ...);
    }(std::make_index_sequence<std::tuple_size_v<Given>>{});
  }
}

/// `add` makes a ref or a node an argument of the call, and returns its position.
template <class Parameter, class Given, class Add>
value encode_gathered(const Given& given, large_values placement, const Add& add) {
  return encode_with([&](writer out) { write_gathered<Parameter>(out, given, add); }, placement);
}

}  // namespace troupe::detail
