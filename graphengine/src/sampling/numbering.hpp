#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "kernels/query.hpp"

namespace troupe::graph::internal {

/// Numbers ids from 0, in the order in which they first appear.
class numbering {
public:
  /// Makes room for that many more ids, which `number_of` relies on.
  void reserve(std::size_t more) {
    const std::size_t room = size_ + more;
    check_result_size(room, sizeof(std::int64_t));
    const integers known = std::exchange(ids_, integers::uninitialized({room + 1}));
    const int bits = std::bit_width(3 * room | 63);
    slots_ = tensor<std::uint32_t>::zeros({std::size_t{1} << bits});
    id_at_ = ids_.mutable_values().data();
    slot_at_ = slots_.mutable_values().data();
    shift_ = 64 - bits;
    mask_ = slots_.size() - 1;
    for (const std::int64_t id : known.values().first(std::exchange(size_, 0))) number_of(id);
  }

  bool is_full() const { return size_ + 1 >= ids_.size(); }

  void prefetch(std::int64_t id) const { __builtin_prefetch(slot_at_ + (hash(id) >> shift_)); }

  std::uint32_t number_of(std::int64_t id) {
    for (std::size_t probe = hash(id) >> shift_;; probe = (probe + 1) & mask_) {
      std::uint32_t& slot = slot_at_[probe];
      if (slot == 0) {
        id_at_[size_] = id;
        slot = ++size_;
        return slot - 1;
      }
      if (id_at_[slot - 1] == id) return slot - 1;
    }
  }

  integers ids() const { return ids_.slice(0, size_); }

private:
  static std::uint64_t hash(std::int64_t id) { return hash_of(id); }

  integers ids_;
  tensor<std::uint32_t> slots_;  ///< One more than a number, or 0.
  std::int64_t* id_at_ = nullptr;
  std::uint32_t* slot_at_ = nullptr;
  std::uint32_t size_ = 0;
  int shift_ = 0;
  std::size_t mask_ = 0;
};

}  // namespace troupe::graph::internal
