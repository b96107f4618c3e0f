#pragma once

// An operator is a coroutine from block streams to a block stream. It never blocks: it tells its `run` what
// it awaits and yields `mark::stall`, so the reader's thread can drive all operators.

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
  std::optional<mark> sign;  ///< Set if `next` is null.
};

using block_stream = generator<item>;

inline std::optional<item> pull(const block_stream& from) {
  const auto next = from.begin();
  return next == from.end() ? std::nullopt : std::optional{std::move(*next)};
}

}  // namespace troupe::detail::datasets
