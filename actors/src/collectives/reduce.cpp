#include "collectives/reduce.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "troupe/detail/invariant.hpp"

namespace troupe::detail {
namespace {

/// A loop of fixed length into a local array is one that the compiler vectorises at -O2.
constexpr std::size_t block_bytes = 256;

template <class T>
T widened(T number) {
  return number;
}

float widened(float16 number) {
  const std::uint32_t size = number.bits & 0x7fffU;
  const float magnitude =
      size < 0x400 ? static_cast<float>(size) * 0x1p-24F
                   : std::bit_cast<float>((size << 13) + (size < 0x7c00 ? 112U << 23 : 224U << 23));
  return number.bits == size ? magnitude : -magnitude;
}

/// Rounds to the nearest, and a tie to the even.
float16 nearest_half(float number) {
  const float size = std::fabs(number);
  std::uint32_t bits = std::isnan(size) ? 0x7e00 : 0x7c00;
  if (size < 0x1p-14F) {
    // The last bit of a float near 0.5 is worth as much as that of a subnormal half, so the addition rounds.
    bits = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  } else if (size < 0x1p16F) {
    const std::uint32_t rebiased = std::bit_cast<std::uint32_t>(size) - (112U << 23);
    bits = (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13;
  }
  return {static_cast<std::uint16_t>(bits | (std::signbit(number) ? 0x8000U : 0U))};
}

/// Integers wrap around, and a NaN is both the least and the greatest, as in NumPy.
template <reduce_op Op, class T>
T combined(T a, T b) {
  if constexpr (Op == reduce_op::min || Op == reduce_op::max) {
    if constexpr (std::floating_point<T>) a = std::isnan(b) ? b : a;
    return Op == reduce_op::min ? std::min(a, b) : std::max(a, b);
  } else if constexpr (std::floating_point<T>) {
    return Op == reduce_op::sum ? a + b : a * b;
  } else {
    using bits = std::make_unsigned_t<T>;
    const std::common_type_t<bits, unsigned> x = static_cast<bits>(a);
    const std::common_type_t<bits, unsigned> y = static_cast<bits>(b);
    return static_cast<T>(Op == reduce_op::sum ? x + y : x * y);
  }
}

template <reduce_op Op, class T, std::size_t Count>
void reduce_block(std::span<const buffer> inputs, std::size_t start, std::byte* out) {
  const auto element = [](const std::byte* first, std::size_t index) {
    T number{};
    std::memcpy(&number, first + index * sizeof number, sizeof number);
    return widened(number);
  };
  std::array<decltype(widened(T{})), Count> total;  // NOLINT(*-member-init): the next loop fills it.
  for (std::size_t i = 0; i < Count; ++i) total[i] = element(inputs.front().data() + start, i);
  for (const buffer& each : inputs.subspan(1)) {
    for (std::size_t i = 0; i < Count; ++i)
      total[i] = combined<Op>(total[i], element(each.data() + start, i));
  }
  if constexpr (std::same_as<T, float16>) {
    std::ranges::transform(total, reinterpret_cast<float16*>(out + start), nearest_half);
  } else {
    std::memcpy(out + start, total.data(), sizeof total);
  }
}

template <reduce_op Op, class T>
void reduce_blocks(std::span<const buffer> inputs, std::span<std::byte> out) {
  std::size_t done = 0;
  for (; done + block_bytes <= out.size(); done += block_bytes)
    reduce_block<Op, T, block_bytes / sizeof(T)>(inputs, done, out.data());
  for (; done < out.size(); done += sizeof(T)) reduce_block<Op, T, 1>(inputs, done, out.data());
}

template <class T>
void reduce_as(reduce_op op, std::span<const buffer> inputs, std::span<std::byte> out) {
  switch (op) {
    case reduce_op::sum: return reduce_blocks<reduce_op::sum, T>(inputs, out);
    case reduce_op::product: return reduce_blocks<reduce_op::product, T>(inputs, out);
    case reduce_op::min: return reduce_blocks<reduce_op::min, T>(inputs, out);
    case reduce_op::max: return reduce_blocks<reduce_op::max, T>(inputs, out);
  }
}

}  // namespace

void reduce(dtype type, reduce_op op, std::span<const buffer> inputs, std::span<std::byte> out) {
  for (const buffer& each : inputs)
    invariant(each.size() == out.size(), "a reduction's inputs have one size");
  switch (type) {
    case dtype::boolean: {
      const bool is_any = op == reduce_op::sum || op == reduce_op::max;
      return reduce_as<std::uint8_t>(is_any ? reduce_op::max : reduce_op::min, inputs, out);
    }
    case dtype::int8: return reduce_as<std::int8_t>(op, inputs, out);
    case dtype::int16: return reduce_as<std::int16_t>(op, inputs, out);
    case dtype::int32: return reduce_as<std::int32_t>(op, inputs, out);
    case dtype::int64: return reduce_as<std::int64_t>(op, inputs, out);
    case dtype::uint8: return reduce_as<std::uint8_t>(op, inputs, out);
    case dtype::uint16: return reduce_as<std::uint16_t>(op, inputs, out);
    case dtype::uint32: return reduce_as<std::uint32_t>(op, inputs, out);
    case dtype::uint64: return reduce_as<std::uint64_t>(op, inputs, out);
    case dtype::float16: return reduce_as<float16>(op, inputs, out);
    case dtype::float32: return reduce_as<float>(op, inputs, out);
    case dtype::float64: return reduce_as<double>(op, inputs, out);
  }
}

}  // namespace troupe::detail
