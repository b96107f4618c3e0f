#pragma once

// Types of the standard library that travel as something simpler. Most are recognised by shape, which spares
// including their headers.

#include <chrono>
#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/codec.hpp"
#include "troupe/detail/reflect.hpp"
#include "troupe/detail/value.hpp"

namespace troupe::detail {

template <class T>
void write_value(writer out, const T& item);
template <class T>
T read_value(const reader& in);

template <class T>
concept has_codec = requires(const T& t) { codec<T>::encode(t); };

/// Gives a type of another library a `write`, a `read`, and `like`, a type that is encoded in the same way.
/// Unlike with a `codec`, nothing is copied on the way. A user's `codec` for the type takes precedence.
template <class T>
struct encoding;

template <class T>
concept has_encoding = requires { typename encoding<T>::like; };

/// Describes a type that only refers to data. It travels as `owned`, and as a parameter it is the `view()` of
/// a `storage`, which is made from a reader and copies nothing that it can share.
template <class T>
struct view_traits;

template <class T>
concept is_view = requires { typename view_traits<T>::owned; };

template <class T>
concept path_like = requires(T path) {
  T::preferred_separator;
  { path.native() } -> std::same_as<const std::string&>;
};

template <path_like T>
struct encoding<T> {
  using like = std::string;
  static void write(writer out, const T& path) { out.text(path.native()); }
  static T read(const reader& in) { return T{std::string{in.text()}}; }
};

template <class Clock, class Duration>
struct encoding<std::chrono::time_point<Clock, Duration>> {
  using like = typename Duration::rep;
  using point = std::chrono::time_point<Clock, Duration>;
  static void write(writer out, point time) {
    static_assert(!std::same_as<Clock, std::chrono::steady_clock>,
                  "a time of steady_clock means nothing on another machine: use system_clock, or a duration");
    write_value(out, time.time_since_epoch().count());
  }
  static point read(const reader& in) { return point{Duration{read_value<like>(in)}}; }
};

template <class T>
concept complex_like = !has_codec<T> && std::floating_point<typename T::value_type> &&
                       element<typename T::value_type> && requires(T z) {
                         z.real(z.imag());
                         requires sizeof(T) == 2 * sizeof(typename T::value_type);
                       };

template <complex_like T>
struct encoding<T> {
  using like = std::array<typename T::value_type, 2>;
  static void write(writer out, const T& z) { write_value(out, std::pair{z.real(), z.imag()}); }
  static T read(const reader& in) {
    const auto [real, imaginary] = read_value<like>(in);
    return {real, imaginary};
  }
};

/// The pairs of a vector of complex numbers, which is encoded as a tensor of two columns.
buffer read_complex_numbers(const reader& in, dtype type);

template <complex_like T>
struct encoding<std::vector<T>> {
  using part = typename T::value_type;
  using like = tensor<part>;
  static void write(writer out, std::span<const T> numbers) {
    out.tensor(dtype_of<part>, std::array<std::int64_t, 2>{std::ssize(numbers), 2}, std::as_bytes(numbers));
  }
  static std::vector<T> read(const reader& in) {
    const buffer pairs = read_complex_numbers(in, dtype_of<part>);
    const auto* const first = reinterpret_cast<const T*>(pairs.data());
    return std::vector<T>(first, first + pairs.size() / sizeof(T));
  }
};

template <class T>
concept bitset_like = requires(T bits) {
  bits.flip(0).test(0);
  bits.to_ullong();
  bits.to_string();
};

/// Throws `input_error` unless the value is text of `count` binary digits.
std::string read_bits(const reader& in, std::size_t count);

template <bitset_like T>
struct encoding<T> {
  using like = std::string;
  static void write(writer out, const T& bits) { out.copying().text(bits.to_string()); }
  static T read(const reader& in) { return T{read_bits(in, T{}.size())}; }
};

/// Bytes from text, from any numbers of one byte, or from a list of them.
buffer read_byte_string(const reader& in);

template <>
struct encoding<std::vector<std::byte>> {
  using like = std::vector<std::uint8_t>;
  static void write(writer out, std::span<const std::byte> bytes) { out.array(dtype::uint8, bytes); }
  static std::vector<std::byte> read(const reader& in) {
    const buffer bytes = read_byte_string(in);
    return {bytes.span().begin(), bytes.span().end()};
  }
};

template <>
struct view_traits<std::string_view> {
  using owned = std::string;
  static void write(writer out, std::string_view text) { out.text(text); }
  struct storage {
    explicit storage(const reader& in) : bytes{in.shared_text()} {}
    std::string_view view() const { return bytes.text(); }
    buffer bytes;
  };
};

template <class T>
void write_items(writer out, std::span<const T> items) {
  if constexpr (element<T> && !std::same_as<T, bool>) {
    out.array(dtype_of<T>, std::as_bytes(items));
  } else if constexpr (complex_like<T> || std::same_as<T, std::byte>) {
    encoding<std::vector<T>>::write(out, items);
  } else {
    list_writer list = out.list(items.size());
    for (std::size_t index = 0; index < items.size(); ++index) write_value(list[index], items[index]);
  }
}

void require_item_count(std::size_t found, std::size_t wanted);

template <class Item, std::size_t Extent>
struct view_traits<std::span<Item, Extent>> {
  using item = std::remove_const_t<Item>;
  using owned = std::vector<item>;
  static void write(writer out, std::span<const item> items) { write_items(out, items); }

  struct storage {
    static_assert(std::is_const_v<Item>,
                  "a remote call works on copies, so a span must be of const items: return the result");

    explicit storage(const reader& in) {
      if constexpr (complex_like<item>) {
        packed = read_complex_numbers(in, dtype_of<typename item::value_type>);
      } else if constexpr (std::same_as<item, std::byte>) {
        packed = read_byte_string(in);
      } else if (!element<item> || (in.kind() != value_kind::array && in.kind() != value_kind::tensor)) {
        copied = read_value<owned>(in);
      } else if constexpr (element<item>) {
        packed = inside_of(in.tensor().as<item>());
      }
    }
    std::span<Item, Extent> view() const {
      const std::span<Item> items =
          packed.empty() ? std::span<Item>{copied}
                         : std::span{reinterpret_cast<Item*>(packed.data()), packed.size() / sizeof(Item)};
      if constexpr (Extent != std::dynamic_extent) require_item_count(items.size(), Extent);
      return std::span<Item, Extent>{items};
    }

    buffer packed;
    owned copied;
  };
};

}  // namespace troupe::detail
