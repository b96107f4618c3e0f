#include "base/ids.hpp"

#include <fmt/format.h>

#include <charconv>
#include <random>

namespace troupe::detail {
namespace {

template <class Number>
bool parse(std::string_view text, Number& number, int base = 10) {
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number, base);
  return problem == std::errc{} && end == text.end();
}

}  // namespace

node_id random_node_id() {
  std::random_device source;
  return static_cast<node_id>(std::uniform_int_distribution<std::uint32_t>{1}(source));
}

std::string random_name() {
  return to_string(random_node_id());
}

std::string to_string(node_id node) {
  return fmt::format("{:08x}", static_cast<std::uint32_t>(node));
}

std::string to_string(endpoint at) {
  if (at.is_worker()) return fmt::format("{}.w{}", to_string(at.node), at.index - endpoint::first_worker);
  if (at.is_service()) return fmt::format("{}.s{}", to_string(at.node), at.index);
  return fmt::format("{}.p{}", to_string(at.node), at.index - endpoint::first_program);
}

std::string to_string(const object_id& id) {
  return fmt::format("{}.{}", to_string(id.creator),
                     id.serial % (std::uint64_t{1} << object_id::manager_shift));
}

std::optional<endpoint> parse_endpoint(std::string_view text) {
  const std::size_t dot = text.find('.');
  std::uint32_t node = 0;
  std::uint32_t index = 0;
  if (dot == std::string_view::npos || dot + 2 > text.size() || !parse(text.substr(0, dot), node, 16) ||
      !parse(text.substr(dot + 2), index))
    return std::nullopt;
  const char sort = text[dot + 1];
  const endpoint found{static_cast<node_id>(node), index + (sort == 'w'   ? endpoint::first_worker
                                                            : sort == 'p' ? endpoint::first_program
                                                                          : 0)};
  return found && to_string(found) == text ? std::optional{found} : std::nullopt;
}

std::optional<object_id> parse_object_id(std::string_view text) {
  const std::size_t dot = text.rfind('.');
  const auto creator = parse_endpoint(text.substr(0, dot));
  std::uint64_t serial = 0;
  return creator && parse(text.substr(dot + 1), serial) ? std::optional{object_id{*creator, serial}}
                                                        : std::nullopt;
}

}  // namespace troupe::detail
