#include "protocol/wire/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "troupe/errors.hpp"

namespace troupe::detail {

std::vector<wire_type>& wire_types() {
  // Never destroyed, since a node's threads may outlive `main`.
  static auto* const all = new std::vector<wire_type>;
  return *all;
}

std::string_view name_of(message_kind kind) {
  const auto found =
      std::ranges::find(wire_types(), kind, [](const wire_type& each) { return kind_named(each.name); });
  return found == wire_types().end() ? "an unknown message" : found->name;
}

std::uint32_t version_of(std::vector<wire_type> types) {
  std::ranges::sort(types, {}, [](const wire_type& each) { return std::pair{each.name, each.layout}; });
  std::map<message_kind, std::string_view> names;
  std::uint32_t version = 0;
  for (const auto& [name, layout] : types) {
    const auto [other, is_new] = names.emplace(kind_named(name), name);
    if (!is_new && !name.empty())
      throw error{fmt::format("the messages {} and {} have the same kind: rename one", other->second, name)};
    version = hash_parts(name, version, layout);
  }
  return version;
}

}  // namespace troupe::detail
