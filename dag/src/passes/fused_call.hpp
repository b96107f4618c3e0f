#pragma once

// A fused call runs several functions in turn, each of which may read the result of the one before.

#include <cstdint>
#include <vector>

#include "troupe/detail/call.hpp"

namespace troupe::detail::dag {

struct fused_part {
  function_id function{};
  std::vector<std::uint32_t> arguments{};  ///< Positions among the fused call's arguments.
  bool pure = false;
  bool retries_exceptions = false;
};

/// `fused_stage_sink` fixes the first two arguments. The third lists the parts, whose own arguments follow.
inline constexpr std::uint32_t previous_result_position = fused_stage_sink::checkpoint_position;
inline constexpr std::uint32_t parts_position = 2;

extern const function_id fused_function;

}  // namespace troupe::detail::dag
