#include <algorithm>

#include "troupe/detail/shape.hpp"

namespace troupe::detail {

shape_index shape_table::add(const std::string_view& name, shape (*make)(shape_table&)) {
  const auto index = static_cast<shape_index>(std::ranges::find(types_, &name) - types_.begin());
  if (index < types_.size()) return index;
  // The type gets its index before its parts are added, since it may contain itself.
  types_.push_back(&name);
  shapes.emplace_back();
  shape made = make(*this);
  made.name = name;
  shapes[index] = std::move(made);
  return index;
}

}  // namespace troupe::detail
