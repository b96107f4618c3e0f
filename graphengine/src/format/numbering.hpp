#pragma once

#include <cstdint>
#include <span>

#include "troupe/tensor.hpp"

namespace troupe::graph::internal {

/// Numbers ids from 0, in the order in which they first appear.
class numbering {
public:
  /// Numbers the distinct `known` ids, with room for `more`. No id, as unsigned, may exceed `greatest_id`.
  numbering(std::span<const std::int64_t> known, std::size_t more, std::uint64_t greatest_id);

  void renumber(std::span<std::int64_t> ids) { renumber(std::span<const std::int64_t>{ids}, ids.data()); }
  /// `Id` is `int64_t` or `uint32_t`.
  template <class Id>
  void renumber(std::span<const Id> ids, std::int64_t* numbers) {
    is_flat_ ? renumber_flat(ids, numbers) : renumber_hashed(ids, numbers);
  }

  tensor<std::int64_t> ids() const { return ids_.slice(0, size_); }

private:
  template <class Id>
  void renumber_flat(std::span<const Id> ids, std::int64_t* numbers);
  template <class Id>
  void renumber_hashed(std::span<const Id> ids, std::int64_t* numbers);

  tensor<std::int64_t> ids_;
  /// Whether ids are small enough to be their own slots.
  bool is_flat_;
  /// Each slot holds an id's number plus one, or 0 if it is empty.
  tensor<std::uint32_t> slots_;
  std::uint32_t size_ = 0;
};

}  // namespace troupe::graph::internal
