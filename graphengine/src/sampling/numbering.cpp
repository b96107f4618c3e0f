#include "sampling/numbering.hpp"

#include <algorithm>
#include <bit>

#include "format/file.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t lead = 24;

/// Probed linearly. A slot holds one more than a number, and above that some bits of its id's hash, so that a
/// collision seldom has to read the id.
class hash_table {
public:
  hash_table(std::span<std::int64_t> id_room, std::span<std::uint32_t> slots)
      : ids_{id_room.data()},
        slots_{slots.data()},
        shift_{std::countl_zero(slots.size() - 1)},
        last_slot_{slots.size() - 1},
        number_mask_{static_cast<std::uint32_t>(std::bit_ceil(id_room.size() + 1) - 1)} {}

  std::uint32_t size() const { return size_; }

  /// Calls `use(position, number)` for each.
  void add(std::span<const std::int64_t> ids, const auto& use) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      prefetch(slots_ + (hash(ids[std::min(i + lead, ids.size() - 1)]) >> shift_));
      use(i, number_of(ids[i]));
    }
  }

private:
  /// Not the hash that picks buckets, whose high bits are the same for all the ids of one.
  static std::uint64_t hash(std::int64_t id) {
    const __uint128_t product =
        __uint128_t{static_cast<std::uint64_t>(id) ^ 0x2545f4914f6cdd1d} * 0x9e3779b97f4a7c15;
    return static_cast<std::uint64_t>(product ^ product >> 64);
  }

  std::uint32_t number_of(std::int64_t id) {
    const std::uint64_t bits = hash(id);
    const std::uint32_t tag = static_cast<std::uint32_t>(bits) & ~number_mask_;
    for (std::size_t probe = bits >> shift_;; probe = (probe + 1) & last_slot_) {
      const std::uint32_t slot = slots_[probe];
      if (slot == 0) {
        ids_[size_] = id;
        slots_[probe] = tag | ++size_;
        return size_ - 1;
      }
      const std::uint32_t number = (slot & number_mask_) - 1;
      if ((slot & ~number_mask_) == tag && ids_[number] == id) return number;
    }
  }

  std::int64_t* ids_;
  std::uint32_t* slots_;
  int shift_;
  std::size_t last_slot_;
  std::uint32_t number_mask_;
  std::uint32_t size_ = 0;
};

/// For ids that are small enough to be their own slots. It has no branch to mispredict.
class flat_table {
public:
  flat_table(std::span<std::int64_t> id_room, std::span<std::uint32_t> slots)
      : ids_{id_room.data()}, slots_{slots.data()} {}

  std::uint32_t size() const { return size_; }

  void add(std::span<const std::int64_t> ids, const auto& use) {
    std::uint32_t size = size_;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      prefetch(slots_ + ids[std::min(i + lead, ids.size() - 1)]);
      const std::int64_t id = ids_[size] = ids[i];
      const std::uint32_t is_new = slots_[id] == 0 ? 1 : 0;
      size += is_new;
      use(i, (slots_[id] |= size & -is_new) - 1);
    }
    size_ = size;
  }

private:
  std::int64_t* ids_;
  std::uint32_t* slots_;
  std::uint32_t size_ = 0;
};

template <class Table>
tensor<std::int64_t> renumber_with(std::size_t slot_count, std::span<const std::int64_t> known,
                                   std::span<std::int64_t> ids) {
  auto all = tensor<std::int64_t>::uninitialized({known.size() + ids.size()});
  auto slots = tensor<std::uint32_t>::zeros({slot_count});
  Table table{all.mutable_values(), slots.mutable_values()};
  table.add(known, [](auto, auto) {});
  table.add(ids, [&](std::size_t position, std::uint32_t number) { ids[position] = number; });
  return all.slice(0, table.size());
}

}  // namespace

void numbering::renumber(std::span<std::int64_t> ids) {
  const std::size_t most = ids_.size() + ids.size();
  if (most >= UINT32_MAX) throw input_error{"2^32 or more ids cannot be numbered at once"};
  for (const std::int64_t id : ids) all_bits_ |= id;
  constexpr std::size_t flat_slots_per_id = 16;
  ids_ = all_bits_ < flat_slots_per_id * most
             ? renumber_with<flat_table>(all_bits_ + 1, ids_, ids)
             : renumber_with<hash_table>(std::bit_ceil(2 * most + 2), ids_, ids);
}

}  // namespace troupe::graph::internal
