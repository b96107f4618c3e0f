#include "blocks/permutation.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

namespace troupe::detail::datasets {
namespace {

/// On a smaller square, the rounds would favour some orders of a few rows.
constexpr std::uint64_t side_min = 16;

struct square_cell {
  std::uint64_t row;
  std::uint64_t column;
};

square_cell feistel_round(square_cell cell, std::uint64_t key, std::uint64_t side) {
  const std::uint64_t moved = cell.row + ((mix_bits(cell.column ^ key) >> 32) * side >> 32);
  return {cell.column, moved < side ? moved : moved - side};
}

}  // namespace

permutation::permutation(std::int64_t size, random_stream draws)
    : size_{static_cast<std::uint64_t>(size)},
      side_{std::max(side_min, static_cast<std::uint64_t>(std::sqrt(size)) + 1)} {
  for (std::uint64_t& key : round_keys_) key = draws.bits();
}

std::vector<std::int64_t> permutation::at(interval positions) const {
  std::vector<std::int64_t> images;
  images.reserve(positions.size());
  // A round waits for the one before, so each is applied to many cells in turn, which the processor overlaps.
  std::array<square_cell, 64> room{};
  for (std::int64_t position = positions.first; position < positions.last;) {
    const auto cells = std::span{room}.first(std::min(std::ssize(room), positions.last - position));
    for (square_cell& cell : cells) {
      cell = {position / side_, position % side_};
      ++position;
    }
    for (const std::uint64_t key : round_keys_) {
      for (square_cell& cell : cells) cell = feistel_round(cell, key, side_);
    }
    for (square_cell cell : cells) {
      while (cell.row * side_ + cell.column >= size_) {
        for (const std::uint64_t key : round_keys_) cell = feistel_round(cell, key, side_);
      }
      images.push_back(static_cast<std::int64_t>(cell.row * side_ + cell.column));
    }
  }
  return images;
}

}  // namespace troupe::detail::datasets
