#pragma once

#include <string>
#include <string_view>

namespace troupe::detail {

/// The descriptor to which a crashing process writes its stack. Each frame is a line: the symbol, then a tab
/// and the source location if known. Python's frames may follow, as `faulthandler` writes them. A line that
/// begins with `! ` says why the process exits.
inline constexpr int crash_trace_fd = 3;
inline constexpr int crash_frames_max = 48;

/// The frames in plain words, each on a new line, down to where troupe called the user's code.
std::string readable_trace(std::string_view written);

}  // namespace troupe::detail
