#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "blocks/interval.hpp"
#include "troupe/detail/random.hpp"

namespace troupe::detail::datasets {

/// A random order of `[0, size)` of which any part can be computed alone, so the calls that shuffle one
/// window agree on it without each doing the whole work. It is a Feistel network on the cells of a square; a
/// cell that lands outside the range goes through again until it is inside.
class permutation {
public:
  permutation(std::int64_t size, random_stream draws);

  std::vector<std::int64_t> at(interval positions) const;

private:
  std::uint64_t size_;
  std::uint64_t side_;
  std::array<std::uint64_t, 6> round_keys_{};
};

}  // namespace troupe::detail::datasets
