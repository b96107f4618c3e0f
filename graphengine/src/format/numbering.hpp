#pragma once

#include <cstdint>
#include <span>

#include "troupe/tensor.hpp"

namespace troupe::graph::internal {

/// Numbers ids from 0, in the order in which they first appear.
class numbering {
public:
  /// No id, as unsigned, may exceed `greatest_id`. About how many will come in all only guides its speed.
  numbering(std::uint64_t greatest_id, std::size_t expected)
      : greatest_id_{greatest_id}, expected_{expected} {}

  /// Call before renumbering so many more ids. What `ids` gave earlier stays as it is.
  void make_room(std::size_t more);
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

  std::uint64_t greatest_id_;
  std::size_t expected_;
  tensor<std::int64_t> ids_;
  /// Whether ids are small enough to be their own slots.
  bool is_flat_ = false;
  /// Each slot holds an id's number plus one, or 0 if it is empty.
  tensor<std::uint32_t> slots_;
  std::uint32_t size_ = 0;
};

}  // namespace troupe::graph::internal
