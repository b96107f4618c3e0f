#pragma once

#include <cstdint>
#include <unordered_map>

#include "troupe/detail/call.hpp"

namespace troupe::detail::dag {

// Both take arguments as bound, which are on the heap. Refs are equal only if they name the same object.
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
