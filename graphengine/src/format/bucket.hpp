#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "format/file.hpp"
#include "format/layout.hpp"
#include "format/manifest.hpp"
#include "format/row_memo.hpp"
#include "troupe/detail/function_ref.hpp"

namespace troupe::graph::internal {

template <class T>
using owned = std::vector<T>;

/// One form of one feature, for the items (rows or edges) of a bucket that have it. Usually the items are
/// consecutive and the values are of one size, and then the column is a plain matrix.
template <template <class> class Array>
struct column {
  feature_info feature{};
  std::uint32_t count = 0;
  std::uint32_t first_item = 0;
  Array<std::uint32_t> items{};    ///< Empty if the items are consecutive from `first_item`.
  Array<std::uint64_t> offsets{};  ///< Empty if all values are of one size.
  Array<std::byte> values{};
  std::size_t value_bytes = 0;  ///< The size of each value if `offsets` is empty. Not stored.
};

/// A bucket's content, `owned` while it is built and `mapped` once stored. The schema describes each array.
template <template <class> class Array>
struct bucket_arrays {
  Array<std::int64_t> ids{};
  Array<std::int32_t> types{};
  Array<float> weights{};
  Array<alias_entry> aliases{};
  Array<index_slot> index{};
  Array<edge_run> runs{};
  Array<typed_run> typed_runs{};
  Array<std::int64_t> edge_targets{};
  Array<std::uint32_t> narrow_targets{};  ///< Replaces `edge_targets` if ids fit, to save cache misses.
  Array<float> edge_weights{};
  Array<alias_entry> edge_aliases{};
  Array<lifetime> edge_times{};
  Array<std::uint32_t> edge_ranks{};
  std::vector<column<Array>> node_columns{};
  std::vector<column<Array>> edge_columns{};
};

fingerprint write_bucket(const std::filesystem::path& path, const bucket_arrays<owned>& content);

inline std::span<const std::byte> value_of(const column<mapped>& feature, std::uint32_t item) {
  std::size_t place = item - feature.first_item;  // An earlier item wraps round to beyond `count`.
  if (!feature.items.empty()) {
    place = feature.items.partition_point(0, feature.count, [&](std::uint32_t each) { return each < item; });
    if (place < feature.count && feature.items[place] != item) return {};
  }
  if (place >= feature.count) return {};
  if (feature.offsets.empty()) return feature.values.span(place * feature.value_bytes, feature.value_bytes);
  return feature.values.span(feature.offsets[place], feature.offsets[place + 1] - feature.offsets[place]);
}

struct merged_tables;

/// One layer of a stored bucket, read in place.
class bucket : public bucket_arrays<mapped> {
public:
  /// Throws `input_error` unless the file is whole and is the `expected` one.
  bucket(const file_place& place, fingerprint expected, std::unique_ptr<const bucket> older = {});
  bucket(bucket&&) = delete;
  ~bucket();

  const mapped_file& file() const { return file_; }
  /// The next older layer, if there is one.
  const bucket* below() const { return below_.get(); }
  /// Only if there is a layer below.
  merged_tables& merged() const { return *merged_; }
  /// Checks up to that many bytes of the arrays that come before the features.
  void check_structure(std::uint64_t bytes) const { file_.check_first(std::min(bytes, structure_bytes_)); }

  /// Null if the id has no row.
  const index_slot* find(std::int64_t id) const {
    // An index is never full, so the probe ends.
    for (std::uint64_t probe = hash_of(id);; ++probe) {
      const index_slot& slot = index[probe & (index.size() - 1)];
      if (slot.id == index_slot::vacant) return nullptr;
      if (slot.id == id) return &slot;
    }
  }
  void prefetch(std::int64_t id) const {
    // Fetches ahead too, since one probe in ten runs on into the next cache line.
    for (const std::uint64_t ahead : {0, 2}) index.prefetch((hash_of(id) + ahead) & (index.size() - 1));
  }

  std::int64_t target_of(std::size_t edge) const {
    return edge_targets.empty() ? narrow_targets[edge] : edge_targets[edge];
  }
  void prefetch_target(std::size_t edge) const {
    edge_targets.empty() ? narrow_targets.prefetch(edge) : edge_targets.prefetch(edge);
  }
  /// The first of the edges `[first, last)` of one run whose target is not below `target`.
  std::size_t first_edge_to(std::int64_t target, std::size_t first, std::size_t last) const {
    const auto is_before = [&](std::int64_t each) { return each < target; };
    return edge_targets.empty() ? narrow_targets.partition_point(first, last, is_before)
                                : edge_targets.partition_point(first, last, is_before);
  }
  lifetime time_of(std::uint32_t edge) const { return edge_times.empty() ? lifetime{} : edge_times[edge]; }

private:
  mapped_file file_;
  std::unique_ptr<const bucket> below_;
  std::unique_ptr<merged_tables> merged_;
  std::uint64_t structure_bytes_ = 0;
};

/// The newest layer that has a row for an id. If none has, `slot` is null.
struct found_row {
  const bucket* home;
  const index_slot* slot;
};

inline void prefetch_row(const bucket& newest, std::int64_t id) {
  for (const bucket* layer = &newest; layer; layer = layer->below()) layer->prefetch(id);
}

inline found_row find_row(const bucket& newest, std::int64_t id) {
  for (const bucket* layer = &newest;; layer = layer->below()) {
    const index_slot* const slot = layer->find(id);
    if (slot || !layer->below()) return {layer, slot};
  }
}

/// The newest layer of each bucket, with null for a bucket that this process has not mapped.
struct bucket_set : std::vector<std::unique_ptr<const bucket>> {
  row_memo known_rows;
};

inline const bucket& home_of(std::int64_t id, const bucket_set& buckets) {
  return *buckets[bucket_of(id, buckets.size())];
}

/// Null if there are no layers. `place_of` gives the place of the bucket's file in a layer.
std::unique_ptr<const bucket> open_bucket(std::span<const layer_files> layers, std::size_t number,
                                          detail::function_ref<file_place(std::size_t layer)> place_of);
bucket_set open_buckets(const std::filesystem::path& folder, std::span<const layer_files> layers);

}  // namespace troupe::graph::internal
