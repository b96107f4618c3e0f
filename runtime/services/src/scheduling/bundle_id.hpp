#pragma once

#include <charconv>

#include "base/ids.hpp"

namespace troupe::detail {

/// What a bundle's name says. The name stays the same wherever the bundle goes.
struct bundle_id {
  endpoint placer{};
  std::uint64_t group = 0;
  std::size_t index = 0;

  std::string name() const { return to_string(object_id{placer, group}) + '.' + std::to_string(index); }

  /// After a request's bundle, this says that any other of the group will do.
  static constexpr char any_mark = '*';

  /// Any other text gives a bundle without a placer.
  static bundle_id parse(std::string_view name) {
    const std::size_t dot = name.rfind('.');
    const std::optional<object_id> whole = parse_object_id(name.substr(0, dot));
    if (!whole) return {};
    bundle_id parsed{whole->creator, whole->serial};
    std::from_chars(name.begin() + dot + 1, name.end(), parsed.index);
    return parsed;
  }
};

}  // namespace troupe::detail
