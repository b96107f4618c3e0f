#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace troupe::detail::datasets {

/// Which blocks of the stage before a block is made from.
enum class intake : std::uint8_t {
  none,         ///< The stage is a source.
  group,        ///< The next `group_blocks` of its window.
  window,       ///< All of its window.
  even_shares,  ///< Those that hold its share of the rows, so all must be made and counted first.
};

/// A stage makes each of its blocks with one call.
struct stage_layout {
  intake takes = intake::none;
  std::int64_t blocks = 1;         ///< In each epoch. Never 0.
  std::int64_t window_blocks = 1;  ///< In each window but the last.
  std::int64_t group_blocks = 1;
};

/// All that the executor's decisions depend on.
struct run_layout {
  std::vector<stage_layout> stages{};
  std::optional<std::int64_t> epochs = 1;  ///< None means for ever.
  /// With several epochs, the last stage that runs only once. Its blocks are kept.
  std::optional<std::size_t> cached{};
};

}  // namespace troupe::detail::datasets
