#include <fmt/core.h>

#include <algorithm>

#include "base/values/bulk_copy.hpp"
#include "format/values.hpp"
#include "kernels/edges.hpp"
#include "parallel.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

/// A node's row or an edge's number in its bucket, if it exists.
struct placed {
  std::size_t item;
  const bucket* home;
  std::optional<std::uint32_t> place;
};

class feature_reader {
public:
  feature_reader(const bucket_set& buckets, const items& asked, feature_kind kind, dtype type)
      : buckets_{buckets},
        asked_{asked},
        ids_{asked.ids.values()},
        kind_{kind},
        type_{type},
        is_of_edges_{asked.targets.size() > 0},
        uses_memo_{!is_of_edges_ && ids_.size() >= memo_items_min} {}

  reads next() const { return is_of_edges_ ? reads::edges : reads::row; }

  void prefetch(std::size_t item) const {
    const std::int64_t id = ids_[item];
    is_in_memo(id) ? buckets_.known_rows.prefetch(id) : home_of(id, buckets_).prefetch(id);
  }

  placed find(std::size_t item) const {
    const std::int64_t id = ids_[item];
    const bucket& home = home_of(id, buckets_);
    if (const auto row = is_in_memo(id) ? buckets_.known_rows.find(id) : std::nullopt)
      return {item, &home, row};
    const placed found = find({item, &home, home.find(id)});
    if (found.place && is_in_memo(id)) buckets_.known_rows.note(id, *found.place);
    return found;
  }

  placed find(const located& node) const {
    if (is_of_edges_) return {node.item, node.home, edge_from(node)};
    return {node.item, node.home, node.slot ? std::optional{node.slot->row} : std::nullopt};
  }

  [[gnu::always_inline]] std::string_view value(const placed& found, std::int64_t id) const {
    if (!found.place) return {};
    for (const column<mapped>& form :
         forms_of(id, is_of_edges_ ? found.home->edge_columns : found.home->node_columns)) {
      const std::span<const std::byte> bytes = value_of(form, *found.place);
      if (bytes.empty()) continue;
      if (!is_readable(form.feature, kind_, type_)) refuse(found.item, form.feature);
      const std::string_view whole{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
      return form.feature.versioned ? version(whole, found.item, id) : whole;
    }
    return {};
  }

  std::string name(std::size_t i, std::int64_t id) const {
    if (!is_of_edges_) return fmt::format("feature {} of node {}", id, asked_.ids[i]);
    return fmt::format("feature {} of the edge ({}, {}, {})", id, asked_.ids[i], asked_.targets[i],
                       asked_.types[i]);
  }

private:
  /// Smaller queries would not repay the memo's memory.
  static constexpr std::size_t memo_items_min = 16'384;

  bool is_in_memo(std::int64_t id) const { return uses_memo_ && row_memo::covers(id); }

  static std::span<const column<mapped>> forms_of(std::int64_t id, std::span<const column<mapped>> columns) {
    if (columns.size() == 1) return columns.first(columns.front().feature.id == id ? 1 : 0);
    return std::ranges::equal_range(
        columns, id, {}, [](const column<mapped>& each) -> std::int64_t { return each.feature.id; });
  }

  [[noreturn]] void refuse(std::size_t item, const feature_info& stored) const {
    refuse_reading(name(item, stored.id), stored, kind_, type_);
  }

  std::optional<std::uint32_t> edge_from(const located& node) const {
    std::optional<std::uint32_t> edge;
    for_each_run(node, every_type_, [&](const stretch& run) {
      if (run.type != asked_.types[node.item]) return;
      // Given a time, prefer a repeat of the edge that is live at that time.
      edge = find_edge(*node.home, run, asked_.targets[node.item], asked_.time(node.item));
      if (!edge) edge = find_edge(*node.home, run, asked_.targets[node.item], {});
    });
    return edge;
  }

  std::string_view version(std::string_view versions, std::size_t item, std::int64_t id) const {
    if (const auto time = asked_.time(item)) return versioned_value{versions}.at_time(*time);
    throw input_error{fmt::format("{} has versions, so reading it takes timestamps", name(item, id))};
  }

  const bucket_set& buckets_;
  const items& asked_;
  std::span<const std::int64_t> ids_;
  feature_kind kind_;
  dtype type_;
  bool is_of_edges_;
  bool uses_memo_;
  type_filter every_type_;
};

void prefetch_in_passing(std::string_view bytes) {
  constexpr std::size_t prefetched_max = 1024;  // Beyond this, the hardware prefetcher takes over.
  for (std::size_t at = 0; at < std::min(bytes.size(), prefetched_max); at += 64) prefetch<0>(&bytes[at]);
}

}  // namespace

answer run(const bucket_set& buckets, const items& asked, const dense_query& what) {
  std::size_t width = 0;
  for (const feature& each : what.features) width += each.width;
  any_tensor result = any_tensor::uninitialized(what.type, {asked.size(), width});
  std::byte* const rows = result.mutable_bytes().data();
  const std::size_t element_bytes = size_of(what.type);
  const feature_reader reader{buckets, asked, feature_kind::dense, what.type};

  const auto find_row = [&](std::size_t item, std::string_view* values) {
    const placed found = reader.find(item);
    for (const feature& each : what.features) {
      const std::int64_t id = each.id < 0 ? INT64_MAX : each.id.value();
      prefetch_in_passing(*values++ = reader.value(found, id).substr(0, each.width * element_bytes));
    }
  };
  const auto write_row = [&](std::size_t item, const std::string_view* values,
                             const detail::part_copier& copier) {
    std::byte* out = rows + item * width * element_bytes;
    for (const feature& each : what.features) {
      const std::span<const std::byte> value = detail::bytes_of(*values++);
      copier.copy(out, value);
      out = std::fill_n(out + value.size(), each.width * element_bytes - value.size(), std::byte{0});
    }
  };
  // A software pipeline: each step prefetches one item's slot, looks up a second item and copies a third.
  in_parallel(asked.size(), items_per_thread, [&](std::size_t first, std::size_t last) {
    constexpr std::size_t lead = 8;
    const detail::part_copier copier{result.bytes().size()};
    std::vector<std::string_view> under_way(lead * what.features.size());
    for (std::size_t next = first; next < last + lead; ++next) {
      std::string_view* const values = under_way.data() + next % lead * what.features.size();
      if (next + lead < last) reader.prefetch(next + lead);
      if (next >= first + lead) write_row(next - lead, values, copier);
      if (next < last) find_row(next, values);
    }
  });
  return {{std::move(result)}};
}

answer run(const bucket_set& buckets, const items& asked, const bytes_query& what) {
  const feature_reader reader{buckets, asked, what.kind, what.type};
  std::vector<std::string_view> values(asked.size());
  auto counts = tensor<std::uint64_t>::uninitialized({asked.size()});
  const std::span<std::uint64_t> count_of = counts.mutable_values();
  for_each_block(buckets, asked.ids, reader.next(), [&](std::span<const located> block) {
    for (const located& node : block) {
      const std::string_view value = values[node.item] =
          reader.value(reader.find(node), asked.features[node.item]);
      count_of[node.item] = value.size();
      // Only an untyped feature can fail this.
      if (value.empty() ||
          (what.kind == feature_kind::sparse ? sparse_value::in(value, size_of(what.type)).has_value()
                                             : value.size() % size_of(what.type) == 0))
        continue;
      refuse_reading(reader.name(node.item, asked.features[node.item]),
                     {.kind = feature_kind::untyped, .width = std::ssize(value)}, what.kind, what.type);
    }
  });
  const std::uint64_t total = starts_of(counts).back();
  check_result_size(total, 1);
  auto bytes = tensor<std::uint8_t>::uninitialized({total});
  std::uint8_t* out = bytes.mutable_values().data();
  for (const std::string_view value : values) out = std::copy(value.begin(), value.end(), out);
  return {{std::move(bytes)}, std::move(counts)};
}

}  // namespace troupe::graph::internal
