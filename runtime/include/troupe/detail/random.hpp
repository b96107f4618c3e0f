#pragma once

// Counter-based random numbers. The standard distributions differ between libraries, and a shared generator
// would make a result depend on who drew first. Changing anything here changes every seeded result.

#include <concepts>
#include <cstdint>

namespace troupe::detail {

/// SplitMix64's finaliser: a bijection in which every input bit affects every output bit.
constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// The draws that belong to a seed and some counters, such as `{seed, epoch, window}`. Making one costs a few
/// multiplications, so make one for each item. Not for secrets.
class random_stream {
public:
  constexpr explicit random_stream(std::uint64_t seed, std::integral auto... counters) : state_{seed} {
    state_ = bits();
    ((state_ = mix_bits(bits() ^ static_cast<std::uint64_t>(counters))), ...);
  }

  constexpr std::uint64_t bits() { return mix_bits(state_ += 0x9e3779b97f4a7c15); }

  /// Uniform in `[0, bound)` for a positive `bound`, by Lemire's multiply-and-reject method.
  constexpr std::uint64_t below(std::uint64_t bound) {
    __uint128_t product = __uint128_t{bits()} * bound;
    if (static_cast<std::uint64_t>(product) < bound) [[unlikely]] {
      const std::uint64_t surplus = -bound % bound;
      while (static_cast<std::uint64_t>(product) < surplus) product = __uint128_t{bits()} * bound;
    }
    return static_cast<std::uint64_t>(product >> 64);
  }

  /// Uniform in `[0, 1)`, with 53 random bits.
  constexpr double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

private:
  std::uint64_t state_;
};

}  // namespace troupe::detail
