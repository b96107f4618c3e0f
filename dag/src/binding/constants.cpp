#include "binding/constants.hpp"

#include <xxhash.h>

namespace troupe::detail::dag {

std::uint64_t hash_of(const argument& fixed) {
  std::uint64_t seed = std::hash<object>{}(fixed.awaited ? fixed.awaited : fixed.constant.blob);
  for (const object& each : fixed.constant.refs) seed = seed * 31 + std::hash<object>{}(each);
  return XXH3_64bits_withSeed(fixed.constant.bytes.data(), fixed.constant.bytes.size(), seed);
}

bool is_same(const argument& a, const argument& b) {
  return a.awaited == b.awaited && a.constant.blob == b.constant.blob && a.constant.refs == b.constant.refs &&
         a.constant.bytes == b.constant.bytes;
}

argument constant_store::shared(const argument& fixed) {
  if (fixed.constant.size <= inline_bytes_max) return fixed;
  entry& known = by_hash_[hash_of(fixed)];
  if (!is_same(known.bound, fixed)) known = {fixed, {shareable(fixed.constant)}};
  return known.stored;
}

}  // namespace troupe::detail::dag
