#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace troupe {

/// The type of a tensor's elements. The numbers are stored in files: add to the end only.
enum class dtype : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  float32,
  float64,
};

/// An IEEE half-precision number, carried as its bits.
struct float16 {
  std::uint16_t bits;
  friend bool operator==(float16, float16) = default;
};

template <class T>
concept element = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::same_as<T, float16>;

template <element T>
inline constexpr dtype dtype_of = [] {
  if constexpr (std::same_as<T, bool>) return dtype::boolean;
  if constexpr (std::same_as<T, float16>) return dtype::float16;
  if constexpr (std::floating_point<T>) return sizeof(T) == 4 ? dtype::float32 : dtype::float64;
  constexpr dtype narrowest = std::is_signed_v<T> ? dtype::int8 : dtype::uint8;
  return static_cast<dtype>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}();

/// Bytes per element.
std::size_t size_of(dtype type);
/// NumPy's name for it, such as `float32` or `bool`.
std::string_view name_of(dtype type);
std::optional<dtype> dtype_named(std::string_view name);

}  // namespace troupe
