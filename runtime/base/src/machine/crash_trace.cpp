#include "base/machine/crash_trace.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>
#include <sstream>

#include "troupe/detail/function.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t name_length_max = 200;

/// Formats a traceback line such as `  File "job.py", line 3 in parse`.
std::string python_frame(std::string_view line) {
  constexpr std::string_view before_line = "\", line ";
  line.remove_prefix(line.find('"') + 1);
  const std::size_t file_end = line.rfind(before_line);
  const std::size_t number_end = line.find(" in ", file_end);
  if (number_end == std::string_view::npos) return {};
  const std::size_t number = file_end + before_line.size();
  return fmt::format("\n    at {} ({}:{})", line.substr(number_end + 4), line.substr(0, file_end),
                     line.substr(number, number_end - number));
}

/// Whether this is the frame in which troupe, the C library or Python's interpreter called the user's code.
bool is_below_user_code(std::string_view name) {
  return name.starts_with("troupe::detail::worker::") || name.starts_with("__libc_start") ||
         name.starts_with("_PyEval_");
}

/// Whether all frames down to this one only carry out an abort.
bool is_part_of_abort(std::string_view name) {
  constexpr std::array starts{"__GI_abort",  "__assert_fail", "__GI___assert_fail", "std::terminate",
                              "__cxa_throw", "__cxa_rethrow", "_Unwind_",           "std::__throw_"};
  return name == "abort" ||
         std::ranges::any_of(starts, [&](const char* each) { return name.starts_with(each); });
}

/// `line` has the mangled name, which begins with its namespace whatever the function returns, and the file.
bool is_troupes(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of("_ZNK"), line.size())).starts_with("6troupe6detail") ||
         line.find("include/troupe/") != std::string_view::npos;
}

/// A function that was inlined into its invoker is still named by that.
std::string without_invoker(const std::string& name) {
  constexpr std::string_view invoker = "invoke_function<&";
  const std::size_t start = name.find(invoker);
  const std::size_t end = name.rfind(">(");
  if (start == std::string::npos || end < start) return name;
  return name.substr(0, end).substr(start + invoker.size());
}

}  // namespace

std::string readable_trace(std::string_view written) {
  std::istringstream lines{std::string{written}};
  std::string trace;
  std::string native;
  std::string python;
  std::size_t users_end = 0;  // Of `native`: the frames below the user's last only lead to it.
  bool has_native_frames_left = true;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("! ")) {
      trace += ": " + line.substr(2);
      continue;
    }
    if (line.starts_with("  File \"")) {
      python += python_frame(line);
      continue;
    }
    const std::string symbol = line.substr(0, line.find('\t'));
    // Only mangled names are demangled: a plain `f` would come out as `float`.
    std::string name = plain_name(symbol.starts_with("_Z") ? boost::core::demangle(symbol.c_str()) : symbol);
    if (is_below_user_code(name) || line.starts_with("Fatal Python error")) has_native_frames_left = false;
    if (!has_native_frames_left) continue;
    if (is_part_of_abort(name)) {
      native.clear();
      users_end = 0;
      continue;
    }
    name = without_invoker(name);
    if (name.size() > name_length_max) name = name.substr(0, name_length_max) + "...";
    native += "\n    at " + (name.empty() ? "?" : name);
    if (symbol.size() < line.size()) native += " (" + line.substr(symbol.size() + 1) + ")";
    if (!is_troupes(line)) users_end = native.size();
  }
  return trace + (users_end > 0 ? native.substr(0, users_end) : native) + python;
}

}  // namespace troupe::detail
