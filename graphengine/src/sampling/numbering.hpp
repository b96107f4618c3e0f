#pragma once

#include <cstdint>
#include <span>

#include "troupe/tensor.hpp"

namespace troupe::graph::internal {

/// Numbers ids from 0, in the order in which they first appear.
class numbering {
public:
  /// Replaces each id with its number. It costs as much as all the ids so far, so give many at a time.
  void renumber(std::span<std::int64_t> ids);

  const tensor<std::int64_t>& ids() const { return ids_; }

private:
  tensor<std::int64_t> ids_;
  std::uint64_t all_bits_ = 0;  ///< No id is greater.
};

}  // namespace troupe::graph::internal
