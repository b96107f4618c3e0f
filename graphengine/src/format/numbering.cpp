#include "format/numbering.hpp"

#include <algorithm>
#include <bit>

#include "format/file.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t lead = 24;
constexpr std::size_t flat_slots_per_id = 16;
/// Limits the cost of a guess that is far too high.
constexpr std::size_t expected_max = std::size_t{1} << 18;

/// Differs from `hash_of`, whose high bits are the same for all the ids in one bucket.
std::uint64_t slot_hash(std::int64_t id) {
  const __uint128_t product =
      __uint128_t{static_cast<std::uint64_t>(id) ^ 0x2545f4914f6cdd1d} * 0x9e3779b97f4a7c15;
  return static_cast<std::uint64_t>(product ^ product >> 64);
}

std::size_t countable(std::size_t ids) {
  if (ids >= UINT32_MAX) throw input_error{"2^32 or more ids cannot be numbered at once"};
  return ids;
}

}  // namespace

void numbering::make_room(std::size_t more) {
  const tensor<std::int64_t> known = ids();
  ids_ = tensor<std::int64_t>::uninitialized({countable(known.size() + more)});
  if (is_flat_) return void(std::ranges::copy(known, ids_.mutable_values().begin()));
  is_flat_ = greatest_id_ < flat_slots_per_id * std::max(ids_.size(), std::min(expected_, expected_max));
  slots_ = tensor<std::uint32_t>::zeros({is_flat_ ? greatest_id_ + 1 : std::bit_ceil(2 * ids_.size() + 2)});
  size_ = 0;
  std::vector<std::int64_t> again{known.begin(), known.end()};
  renumber(again);
}

// The loop has no branch to mispredict.
template <class Id>
void numbering::renumber_flat(std::span<const Id> ids, std::int64_t* numbers) {
  std::int64_t* const distinct = ids_.mutable_values().data();
  std::uint32_t* const slots = slots_.mutable_values().data();
  std::uint32_t size = size_;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    prefetch(slots + ids[std::min(i + lead, ids.size() - 1)]);
    const std::int64_t id = distinct[size] = ids[i];
    const std::uint32_t is_new = slots[id] == 0 ? 1 : 0;
    size += is_new;
    numbers[i] = (slots[id] |= size & -is_new) - 1;
  }
  size_ = size;
}

// Probes linearly. A slot's high bits hold part of the id's hash, so a collision seldom has to read the id.
template <class Id>
void numbering::renumber_hashed(std::span<const Id> ids, std::int64_t* numbers) {
  std::int64_t* const distinct = ids_.mutable_values().data();
  const std::span<std::uint32_t> slots = slots_.mutable_values();
  const int shift = std::countl_zero(slots.size() - 1);
  const auto number_mask = static_cast<std::uint32_t>(std::bit_ceil(ids_.size() + 1) - 1);
  std::uint32_t size = size_;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    prefetch(&slots[slot_hash(ids[std::min(i + lead, ids.size() - 1)]) >> shift]);
    const std::uint64_t bits = slot_hash(ids[i]);
    const std::uint32_t tag = static_cast<std::uint32_t>(bits) & ~number_mask;
    const auto is_of_another = [&](std::uint32_t slot) {
      return slot != 0 && ((slot & ~number_mask) != tag || distinct[(slot & number_mask) - 1] != ids[i]);
    };
    std::size_t probe = bits >> shift;
    while (is_of_another(slots[probe])) probe = (probe + 1) & (slots.size() - 1);
    if (slots[probe] == 0) {
      distinct[size] = ids[i];
      slots[probe] = tag | ++size;
    }
    numbers[i] = (slots[probe] & number_mask) - 1;
  }
  size_ = size;
}

template void numbering::renumber_flat(std::span<const std::int64_t>, std::int64_t*);
template void numbering::renumber_flat(std::span<const std::uint32_t>, std::int64_t*);
template void numbering::renumber_hashed(std::span<const std::int64_t>, std::int64_t*);
template void numbering::renumber_hashed(std::span<const std::uint32_t>, std::int64_t*);

}  // namespace troupe::graph::internal
