#include "base/ids.hpp"

#include <fmt/format.h>

#include <random>

namespace troupe::detail {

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
                     id.serial % (std::uint64_t{1} << object_id::keeper_shift));
}

}  // namespace troupe::detail
