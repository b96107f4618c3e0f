#include "troupe/graph/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "convert/numbers.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph {
namespace {

template <class... Integers>
bool copy_if_one_of(const any_tensor& from, std::vector<std::int64_t>& to) {
  const auto copy = [&](const auto& typed) {
    to.assign(typed.begin(), typed.end());
    return true;
  };
  return ((from.type() == dtype_of<Integers> && copy(from.as<Integers>())) || ...);
}

}  // namespace

node_ids::node_ids(const any_tensor& ids) {
  if (!copy_if_one_of<std::int64_t, std::int32_t, std::int16_t, std::int8_t, std::uint64_t, std::uint32_t,
                      std::uint16_t, std::uint8_t>(ids, ids_)) {
    throw input_error{fmt::format("node ids must be integers, not {}", to_string(ids))};
  }
}

void node_ids::append(std::string_view decimal) {
  const std::optional<std::int64_t> id = internal::parse_integer<std::int64_t>(decimal);
  if (!id) {
    throw input_error{fmt::format("the node id at position {} is {}, which is not a whole number of 64 bits",
                                  ids_.size(), internal::excerpt(decimal))};
  }
  ids_.push_back(*id);
}

bool type_set::contains(std::int64_t type) const {
  return std::binary_search(types_.begin(), types_.end(), type);
}

void type_set::normalize() {
  std::sort(types_.begin(), types_.end());
  types_.erase(std::unique(types_.begin(), types_.end()), types_.end());
}

}  // namespace troupe::graph
