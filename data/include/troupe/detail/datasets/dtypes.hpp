#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "troupe/tensor.hpp"

namespace troupe::detail::datasets {

inline float widened(float16 half) {
  const int exponent = half.bits >> 10 & 0x1f;
  const int fraction = half.bits & 0x3ff;
  float size =
      std::ldexp(static_cast<float>(exponent == 0 ? fraction : fraction + 0x400), std::max(exponent, 1) - 25);
  if (exponent == 0x1f)
    size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::numeric_limits<float>::quiet_NaN();
  return half.bits >> 15 ? -size : size;
}

/// Calls `use` with a span of the elements. Those of `float16` come as `float`.
template <class Use>
decltype(auto) with_elements(const any_tensor& numbers, const Use& use) {
  switch (numbers.type()) {
    case dtype::boolean: return use(numbers.as<bool>().values());
    case dtype::int8: return use(numbers.as<std::int8_t>().values());
    case dtype::int16: return use(numbers.as<std::int16_t>().values());
    case dtype::int32: return use(numbers.as<std::int32_t>().values());
    case dtype::int64: return use(numbers.as<std::int64_t>().values());
    case dtype::uint8: return use(numbers.as<std::uint8_t>().values());
    case dtype::uint16: return use(numbers.as<std::uint16_t>().values());
    case dtype::uint32: return use(numbers.as<std::uint32_t>().values());
    case dtype::uint64: return use(numbers.as<std::uint64_t>().values());
    case dtype::float32: return use(numbers.as<float>().values());
    case dtype::float64: return use(numbers.as<double>().values());
    case dtype::float16: break;
  }
  auto wide = tensor<float>::uninitialized(numbers.shape());
  for (float* next = wide.mutable_values().data(); const float16 half : numbers.as<float16>())
    *next++ = widened(half);
  return use(wide.values());
}

inline bool is_floating(dtype type) {
  return type >= dtype::float16;
}

inline bool is_unsigned(dtype type) {
  return type >= dtype::uint8 && type <= dtype::uint64;
}

inline std::span<const std::int64_t> row_shape(const any_tensor& rows) {
  return std::span{rows.shape()}.subspan(1);
}

inline std::size_t elements_per_row(const any_tensor& rows) {
  std::size_t count = 1;
  for (const std::int64_t extent : row_shape(rows)) count *= extent;
  return count;
}

inline std::size_t bytes_per_row(const any_tensor& rows) {
  return elements_per_row(rows) * size_of(rows.type());
}

template <class... Cases>
struct overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
overloaded(Cases...) -> overloaded<Cases...>;

}  // namespace troupe::detail::datasets
