#pragma once

#include <cstdint>
#include <unordered_map>

#include "troupe/detail/call.hpp"

namespace troupe::detail::dag {

// For arguments as they were bound, and so on the heap. Refs are the same only if they are one object.
std::uint64_t hash_of(const argument& fixed);
bool is_same(const argument& a, const argument& b);

/// Moves large constants to the store, equal ones only once.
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
