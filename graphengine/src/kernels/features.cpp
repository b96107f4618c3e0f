#include <fmt/core.h>

#include <array>

#include "format/values.hpp"
#include "kernels/edges.hpp"
#include "troupe/errors.hpp"
#include "values/bulk_copy.hpp"

namespace troupe::graph::internal {
namespace {

/// Finds the values of nodes or of edges.
class feature_reader {
public:
  feature_reader(const items& asked, feature_kind kind, dtype type)
      : asked_{asked}, kind_{kind}, type_{type} {}

  reads next() const { return is_of_edges() ? reads::edges : reads::row; }

  /// Empty if the item lacks the feature.
  std::string_view value(const located& node, std::int64_t id) const {
    const std::optional<std::uint32_t> item = find(node);
    if (!item) return {};
    const auto& columns = is_of_edges() ? node.home->edge_columns : node.home->node_columns;
    const auto id_of = [](const column<mapped>& each) -> std::int64_t { return each.feature.id; };
    for (auto form = std::ranges::lower_bound(columns, id, {}, id_of);
         form != columns.end() && id_of(*form) == id; ++form) {
      const std::span<const std::byte> bytes = value_of(*form, *item);
      if (bytes.empty()) continue;
      if (!is_readable(form->feature, kind_, type_))
        refuse_reading(name(node, id), form->feature, kind_, type_);
      const std::string_view whole{reinterpret_cast<const char*>(bytes.data()), bytes.size()};
      return form->feature.versioned ? version(whole, node, id) : whole;
    }
    return {};
  }

  std::string name(const located& node, std::int64_t id) const {
    const std::size_t i = node.item;
    if (!is_of_edges()) return fmt::format("feature {} of node {}", id, asked_.ids[i]);
    return fmt::format("feature {} of the edge ({}, {}, {})", id, asked_.ids[i], asked_.targets[i],
                       asked_.types[i]);
  }

private:
  bool is_of_edges() const { return asked_.targets.size() > 0; }

  std::optional<std::uint32_t> find(const located& node) const {
    if (!is_of_edges()) return node.slot ? std::optional{node.slot->row} : std::nullopt;
    std::optional<std::uint32_t> edge;
    for_each_run(node, every_type_, [&](const stretch& run) {
      if (run.type != asked_.types[node.item]) return;
      // With a time, a repeat that is live then comes first.
      edge = find_edge(*node.home, run, asked_.targets[node.item], asked_.time(node.item));
      if (!edge) edge = find_edge(*node.home, run, asked_.targets[node.item], {});
    });
    return edge;
  }

  std::string_view version(std::string_view versions, const located& node, std::int64_t id) const {
    if (const auto time = asked_.time(node.item)) return versioned_value{versions}.at_time(*time);
    throw input_error{fmt::format("{} has versions, so reading it takes timestamps", name(node, id))};
  }

  const items& asked_;
  feature_kind kind_;
  dtype type_;
  type_filter every_type_;
};

void prefetch(std::string_view bytes) {
  constexpr std::size_t prefetched_max = 1024;  // By then the processor has seen the pattern.
  for (std::size_t at = 0; at < std::min(bytes.size(), prefetched_max); at += 64)
    internal::prefetch(&bytes[at]);
}

}  // namespace

answer run(const bucket_set& buckets, const items& asked, const dense_query& what) {
  std::size_t width = 0;
  for (const feature& each : what.features) width += each.width;
  any_tensor result = any_tensor::uninitialized(what.type, {asked.size(), width});
  std::byte* const rows = result.mutable_bytes().data();
  const std::size_t element_bytes = size_of(what.type);
  const feature_reader reader{asked, feature_kind::dense, what.type};
  const bool fits_cache = result.bytes().size() < std::size_t{8} << 20;

  for_each_block(buckets, asked.ids, reader.next(), [&](std::span<const located> block) {
    constexpr std::size_t lead = 12;
    const detail::cache_bypass bypass;
    std::array<std::string_view, block_items + lead> values{};
    std::byte* start = rows;
    for (const feature& each : what.features) {
      const std::size_t room = each.width * element_bytes;
      for (std::size_t i = 0; i < block.size(); ++i) {
        values[i] = reader.value(block[i], each.id < 0 ? INT64_MAX : each.id.value()).substr(0, room);
        if (i < lead) prefetch(values[i]);
      }
      for (std::size_t i = 0; i < block.size(); ++i) {
        prefetch(values[i + lead]);
        std::byte* const out = start + block[i].item * width * element_bytes;
        const std::span<const std::byte> value = detail::bytes_of(values[i]);
        fits_cache ? void(std::ranges::copy(value, out)) : bypass.copy(out, value);
        std::fill(out + value.size(), out + room, std::byte{0});
      }
      start += room;
    }
  });
  return {{std::move(result)}};
}

answer run(const bucket_set& buckets, const items& asked, const bytes_query& what) {
  const feature_reader reader{asked, what.kind, what.type};
  std::vector<std::string_view> values(asked.size());
  auto counts = tensor<std::uint64_t>::uninitialized({asked.size()});
  const std::span<std::uint64_t> count_of = counts.mutable_values();
  for_each_block(buckets, asked.ids, reader.next(), [&](std::span<const located> block) {
    for (const located& node : block) {
      const std::string_view value = values[node.item] = reader.value(node, asked.features[node.item]);
      count_of[node.item] = value.size();
      // Only an untyped feature can fail this.
      if (value.empty() ||
          (what.kind == feature_kind::sparse ? sparse_value::in(value, size_of(what.type)).has_value()
                                             : value.size() % size_of(what.type) == 0))
        continue;
      refuse_reading(reader.name(node, asked.features[node.item]),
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
