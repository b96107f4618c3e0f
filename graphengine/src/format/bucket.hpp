#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "format/file.hpp"
#include "format/layout.hpp"
#include "troupe/graph/summary.hpp"

namespace troupe::graph::internal {

template <class T>
using owned = std::vector<T>;
template <class T>
using mapped = std::span<const T>;

/// One form of one feature, for the items (rows or edges) of a bucket that have it. Where those are
/// consecutive and their values of one size, as is usual, it is a bare matrix.
template <template <class> class Array>
struct column {
  feature_info feature{};
  std::uint32_t count = 0;
  std::uint32_t first_item = 0;
  Array<std::uint32_t> items{};    ///< Empty if they follow each other from `first_item`.
  Array<std::uint64_t> offsets{};  ///< Empty if all values are of one size.
  Array<std::byte> values{};
};

/// A bucket's content, `owned` while it is built and `mapped` once stored. The schema describes each array.
template <template <class> class Array>
struct bucket_arrays {
  Array<std::int64_t> ids{};
  Array<float> weights{};
  Array<alias_entry> aliases{};
  Array<index_slot> index{};
  Array<std::uint32_t> edge_offsets{};
  Array<std::int64_t> edge_targets{};
  Array<float> edge_weights{};
  Array<std::int32_t> edge_types{};
  std::vector<column<Array>> node_columns{};
  std::vector<column<Array>> edge_columns{};
};

fingerprint write_bucket(const std::filesystem::path& path, const bucket_arrays<owned>& content);

/// Empty if the item lacks the feature in this form.
std::span<const std::byte> value_of(const column<mapped>& feature, std::uint32_t item);

/// A stored bucket, read in place.
class bucket : public bucket_arrays<mapped> {
public:
  /// Throws `input_error` unless the file is intact and is the `expected` one.
  bucket(const std::filesystem::path& path, fingerprint expected);

  std::optional<std::uint32_t> row_of(std::int64_t id) const {
    // An index is never full, so the probe ends.
    for (std::uint64_t probe = hash_of(id);; ++probe) {
      const index_slot& slot = slot_at(probe);
      if (slot.id == index_slot::vacant) return std::nullopt;
      if (slot.id == id) return slot.row;
    }
  }
  void prefetch(std::int64_t id) const { __builtin_prefetch(&slot_at(hash_of(id))); }

  /// The forms that a node feature has here.
  std::span<const column<mapped>> node_columns_of(std::int64_t feature_id) const;

private:
  const index_slot& slot_at(std::uint64_t probe) const { return index[probe & (index.size() - 1)]; }

  mapped_file file_;
};

}  // namespace troupe::graph::internal
