#include "format/typed_ids.hpp"

#include <xxhash.h>

namespace troupe::graph::internal {

std::int64_t id_space::hashed(std::string_view name) const {
  // XXH3 mixes a seed into a short text by XOR alone, so seeds that differ in a few bits would collide.
  const std::uint64_t seed = tag_ == 0 ? 0 : XXH3_64bits(&tag_, sizeof tag_);
  return static_cast<std::int64_t>(XXH3_64bits_withSeed(name.data(), name.size(), seed) >> 2) |
         hashed_id_flag;
}

}  // namespace troupe::graph::internal
