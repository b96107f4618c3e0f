#include "format/typed_ids.hpp"

#include <xxhash.h>

namespace troupe::graph::internal {

std::int64_t id_space::hashed(std::string_view name) const {
  return static_cast<std::int64_t>(XXH3_64bits_withSeed(name.data(), name.size(), tag_) >> 2) |
         hashed_id_flag;
}

}  // namespace troupe::graph::internal
