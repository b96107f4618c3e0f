#include "troupe/detail/random.hpp"

#include <array>
#include <catch2/catch.hpp>

using troupe::detail::random_stream;

TEST_CASE("random draws depend on the seed and on every counter, in order", "[unit]") {
  STATIC_REQUIRE(troupe::detail::mix_bits(0x9e3779b97f4a7c15) == 0xe220a8397b1dcdaf);  // SplitMix64's first.
  STATIC_REQUIRE(random_stream{1, 2U, 3L}.bits() == 0x132bb43e1a6b1d0c);
  for (random_stream other : {random_stream{1, 3, 2}, random_stream{2, 1, 3}, random_stream{1, 2, 3, 0}}) {
    CHECK(other.bits() != random_stream{1, 2, 3}.bits());
  }
}

TEST_CASE("random draws are uniform, also below a bound that would bias a remainder", "[unit]") {
  constexpr std::uint64_t third = std::uint64_t{1} << 62;
  std::array<int, 9> cells{};
  for (int position = 0; position < 90'000; ++position) {
    random_stream draws{0, position};
    const std::uint64_t row = draws.below(3 * third) / third;
    ++cells.at(3 * row + static_cast<std::size_t>(3 * draws.unit()));
  }
  for (const int count : cells) CHECK(count == Approx(10'000).margin(400));
}
