#pragma once

// An operator is a coroutine from block streams of blocks to a block stream of blocks. It never waits: it
// names what it lacks to its `run`, and yields `mark::stall`. So the reader's thread can drive them all.

#include <optional>
#include <variant>

#include "blocks/block.hpp"
#include "troupe/generator.hpp"

namespace troupe::detail::datasets {

enum class mark : std::uint8_t {
  stall,
  window_end,  ///< Follows every window, and so also all the blocks of a dataset.
  epoch_end,
};

struct item {
  item(block_ptr given) : next{std::move(given)} {}
  item(mark given) : sign{given} {}

  bool operator==(mark other) const { return sign == other; }
  bool operator==(const item&) const = default;

  block_ptr next;
  std::optional<mark> sign;  ///< If it is no block.
};

using block_stream = generator<item>;

inline std::optional<item> pull(const block_stream& from) {
  const auto next = from.begin();
  return next == from.end() ? std::nullopt : std::optional{std::move(*next)};
}

}  // namespace troupe::detail::datasets
