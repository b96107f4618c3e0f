#pragma once

#include <cstdint>
#include <unordered_map>

#include "troupe/detail/call.hpp"

namespace troupe::detail::dag {

// Refs, and values in the store, are equal only if they are the same object.
std::uint64_t hash_of(const argument& fixed);
bool is_same(const argument& a, const argument& b);

/// Moves large constants to the store, and stores equal constants only once.
class constant_store {
public:
  argument shared(const argument& fixed);

private:
  struct entry {
    argument bound;
    argument stored;
  };

  std::unordered_map<std::uint64_t, entry> by_hash_;
};

}  // namespace troupe::detail::dag
