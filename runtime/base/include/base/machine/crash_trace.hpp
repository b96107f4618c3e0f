#pragma once

#include <string>
#include <string_view>

namespace troupe::detail {

/// Where a process that a node has started writes its stack if it crashes: a line for each frame, with the
/// symbol, and if the file and line are known, a tab and those. Python's frames may follow, as `faulthandler`
/// writes them. A line that begins with `! ` says why the process exits.
inline constexpr int crash_trace_fd = 3;
inline constexpr int crash_frames_max = 48;

/// The frames in plain words, each on a new line, down to where troupe called the user's code.
std::string readable_trace(std::string_view written);

}  // namespace troupe::detail
