#include <fmt/core.h>

#include <algorithm>

#include "base/values/bulk_copy.hpp"
#include "format/values.hpp"
#include "kernels/edges.hpp"
#include "parallel.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

std::span<const column<mapped>> forms_of(std::int64_t id, std::span<const column<mapped>> columns) {
  if (columns.size() == 1) return columns.first(columns.front().feature.id == id ? 1 : 0);
  return std::ranges::equal_range(columns, id, {},
                                  [](const column<mapped>& each) -> std::int64_t { return each.feature.id; });
}

/// A node's row or an edge's number in its layer, if it exists.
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
    const bucket& newest = home_of(id, buckets_);
    is_in_memo(id) && !newest.below() ? buckets_.known_rows.prefetch(id) : prefetch_row(newest, id);
  }

  placed find(std::size_t item) const {
    const std::int64_t id = ids_[item];
    const bucket& newest = home_of(id, buckets_);
    const bool uses_memo = is_in_memo(id) && !newest.below();
    if (const auto row = uses_memo ? buckets_.known_rows.find(id) : std::nullopt) return {item, &newest, row};
    const auto [home, slot] = find_row(newest, id);
    const placed found = find({item, home, slot});
    if (found.place && uses_memo) buckets_.known_rows.note(id, *found.place);
    return found;
  }

  placed find(const located& node) const {
    if (is_of_edges_) return edge_from(node);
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
    return is_of_edges_ || !found.home->below() ? std::string_view{} : older_value(found, id);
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

  /// A node keeps the features that a newer layer does not give it.
  [[gnu::noinline]] std::string_view older_value(const placed& found, std::int64_t id) const {
    const auto [home, slot] = find_row(*found.home->below(), ids_[found.item]);
    return value(find({found.item, home, slot}), id);
  }

  [[noreturn]] void refuse(std::size_t item, const feature_info& stored) const {
    refuse_reading(name(item, stored.id), stored, kind_, type_);
  }

  placed edge_from(const located& node) const {
    placed edge{node.item, node.home, {}};
    // Given a time, prefer a repeat of the edge that is live at that time.
    for (std::optional<std::int64_t> time = asked_.time(node.item);; time.reset()) {
      for_each_run(node, every_type_, [&](const stretch& run) {
        if (!edge.place && run.type == asked_.types[node.item])
          edge = {node.item, run.home, find_edge(run, asked_.targets[node.item], time)};
      });
      if (edge.place || !time) return edge;
    }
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

}  // namespace

std::size_t row_bytes_of(const dense_query& what) {
  std::size_t width = 0;
  for (const feature& each : what.features) width += each.width;
  return width * size_of(what.type);
}

answer run(const bucket_set& buckets, const items& asked, const dense_query& what) {
  any_tensor result =
      any_tensor::uninitialized(what.type, {asked.size(), row_bytes_of(what) / size_of(what.type)});
  items in_order = asked;
  in_order.positions = {};
  gather_rows(buckets, in_order, what, result.mutable_bytes());
  return {{std::move(result)}};
}

void gather_edge_row(const bucket& home, std::uint32_t edge, const dense_query& what,
                     std::optional<std::int64_t> time, std::byte* out) {
  for (const feature& each : what.features) {
    std::string_view value;
    for (const column<mapped>& form : forms_of(each.id, home.edge_columns)) {
      const std::span<const std::byte> bytes = value_of(form, edge);
      if (bytes.empty()) continue;
      if (!is_readable(form.feature, feature_kind::dense, what.type))
        refuse_reading(fmt::format("edge feature {}", each.id.value()), form.feature, feature_kind::dense,
                       what.type);
      if (form.feature.versioned && !time)
        throw input_error{
            fmt::format("edge feature {} has versions, so reading it takes timestamps", each.id.value())};
      value = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
      if (form.feature.versioned) value = versioned_value{value}.at_time(*time);
    }
    const std::size_t size = each.width * size_of(what.type);
    value = value.substr(0, size);
    std::ranges::copy(detail::bytes_of(value), out);
    if (value.size() < size) pad({out + value.size(), out + size}, value, what.type);
    out += size;
  }
}

void gather_rows(const bucket_set& buckets, const items& asked, const dense_query& what,
                 std::span<std::byte> result) {
  const std::size_t row_bytes = row_bytes_of(what);
  const std::size_t element_bytes = size_of(what.type);
  const feature_reader reader{buckets, asked, feature_kind::dense, what.type};

  const auto find_values = [&](std::size_t item, std::string_view* values) {
    const placed found = reader.find(item);
    for (const feature& each : what.features) {
      const std::int64_t id = each.id < 0 ? INT64_MAX : each.id.value();
      prefetch_in_passing(
          detail::bytes_of(*values++ = reader.value(found, id).substr(0, each.width * element_bytes)));
    }
  };
  const auto write_row = [&](std::size_t item, const std::string_view* values,
                             const detail::part_copier& copier) {
    std::byte* out = result.data() + asked.position(item) * row_bytes;
    for (const feature& each : what.features) {
      const std::string_view value = *values++;
      const std::size_t size = each.width * element_bytes;
      copier.copy(out, detail::bytes_of(value));
      if (value.size() < size) pad({out + value.size(), out + size}, value, what.type);
      out += size;
    }
  };
  // A software pipeline: each step prefetches one item's slot, looks up a second item and copies a third.
  in_parallel(asked.size(), items_per_thread, [&](std::size_t first, std::size_t last) {
    constexpr std::size_t lead = 8;
    const detail::part_copier copier{result.size()};
    std::vector<std::string_view> under_way(lead * what.features.size());
    for (std::size_t next = first; next < last + lead; ++next) {
      std::string_view* const values = under_way.data() + next % lead * what.features.size();
      if (next + lead < last) reader.prefetch(next + lead);
      if (next >= first + lead) write_row(next - lead, values, copier);
      if (next < last) find_values(next, values);
    }
  });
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
