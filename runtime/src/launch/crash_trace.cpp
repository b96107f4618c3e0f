#include "launch/crash_trace.hpp"

#include <boost/core/demangle.hpp>
#include <sstream>

#include "troupe/detail/function.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t name_length_max = 200;

}  // namespace

std::string readable_trace(std::string_view written) {
  std::istringstream lines{std::string{written}};
  std::string trace;
  for (std::string line; std::getline(lines, line);) {
    const std::string symbol = line.substr(0, line.find('\t'));
    // A plain name such as `f` would pass for a type's.
    std::string name = plain_name(symbol.starts_with("_Z") ? boost::core::demangle(symbol.c_str()) : symbol);
    if (name.starts_with("troupe::detail::worker::") || name.starts_with("__libc_start")) break;
    if (name.size() > name_length_max) name = name.substr(0, name_length_max) + "...";
    trace += "\n    at " + (name.empty() ? "?" : name);
    if (symbol.size() < line.size()) trace += " (" + line.substr(symbol.size() + 1) + ")";
  }
  return trace;
}

}  // namespace troupe::detail
