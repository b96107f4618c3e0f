#include "graph/choices.hpp"

#include <fmt/format.h>

#include <span>

namespace troupe::detail::dag {

std::string list_choices(const std::vector<std::string>& choices) {
  constexpr std::size_t at_each_end = 15;
  if (choices.size() <= 2 * at_each_end) return fmt::to_string(fmt::join(choices, ", "));
  const std::span all{choices};
  return fmt::format("{}, ({} more), {}", fmt::join(all.first(at_each_end), ", "),
                     all.size() - 2 * at_each_end, fmt::join(all.last(at_each_end), ", "));
}

}  // namespace troupe::detail::dag
