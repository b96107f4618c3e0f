#pragma once

// Where each node type has ids of its own, a node's id in the graph holds its type and its own id. An own id
// that is text, or too large, is hashed, and the node keeps it as its name.

#include <cstdint>
#include <optional>
#include <string_view>

namespace troupe::graph::internal {

inline constexpr int own_id_bits = 54;
inline constexpr std::int64_t own_id_max = (std::int64_t{1} << own_id_bits) - 1;
inline constexpr std::int64_t hashed_id_flag = std::int64_t{1} << 62;
inline constexpr std::int32_t id_spaces_max = 255;

/// The ids of one node type, or by default those that all types share.
class id_space {
public:
  id_space() = default;
  explicit id_space(std::int32_t type) : tag_{std::int64_t{type} + 1} {}

  /// Nothing if the number must be hashed as text. It is not negative.
  std::optional<std::int64_t> id_of(std::int64_t own) const {
    return tag_ == 0 || own <= own_id_max ? std::optional{tag_ << own_id_bits | own} : std::nullopt;
  }
  std::int64_t hashed(std::string_view name) const;

private:
  std::int64_t tag_ = 0;
};

/// Whether an id has lost its node type, or never had one.
constexpr bool lacks_type(std::int64_t id) {
  return id >= 0 && id <= own_id_max;
}

}  // namespace troupe::graph::internal
