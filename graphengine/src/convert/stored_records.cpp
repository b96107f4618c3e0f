#include "convert/stored_records.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "format/layers.hpp"

namespace troupe::graph::internal {
namespace {

std::string_view text_in(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The result lies in `room`.
std::string_view features_of(const std::vector<column<mapped>>& columns, std::uint32_t item,
                             std::string& room) {
  room.clear();
  for (const column<mapped>& each : columns)
    append_feature(room, {form_of(each.feature), text_in(value_of(each, item))});
  return room;
}

}  // namespace

void for_each_node(const bucket& layer, std::size_t age, detail::function_ref<void(const record&)> visit) {
  std::string room;
  for (std::uint32_t row = 0; row < layer.ids.size(); ++row) {
    if (layer.types[row] == no_type) continue;
    visit({.source = layer.ids[row],
           .type = layer.types[row],
           .weight = layer.weights[row],
           .features = features_of(layer.node_columns, row, room),
           .from = {0, age & origin::no_line},
           .kind = record::basis::stored});
  }
}

void for_each_edge(const bucket& layer, detail::function_ref<void(const record&)> visit) {
  std::string room;
  for (std::size_t at = 0; at + 1 < layer.runs.size(); ++at) {
    const edge_run& run = layer.runs[at];
    for (std::uint32_t edge = run.first_edge; edge < layer.runs[at + 1].first_edge; ++edge) {
      visit({layer.ids[run.row],
             layer.target_of(edge),
             run.type,
             layer.edge_weights[edge],
             features_of(layer.edge_columns, edge, room),
             layer.time_of(edge),
             {},
             record::basis::stored});
    }
  }
}

edge_rank rank_among(const bucket& newest, const record& edge) {
  edge_rank rank;
  std::string room;
  for (const bucket* layer = &newest; layer; layer = layer->below()) {
    const index_slot* const slot = layer->find(edge.source);
    if (!slot) continue;
    const auto comes_first = [&](std::uint32_t stored) {
      if (layer->target_of(stored) != edge.target) return layer->target_of(stored) < edge.target;
      const auto order = std::tuple{layer->time_of(stored), layer->edge_weights[stored],
                                    features_of(layer->edge_columns, stored, room)} <=>
                         std::tie(edge.time, edge.weight, edge.features);
      rank.is_repeat = rank.is_repeat || std::is_eq(order);
      return std::is_lteq(order);
    };
    for_each_own_run(*layer, *slot, [&](const stretch& run) {
      if (run.type != edge.type) return;
      const std::ranges::iota_view edges{run.first, run.first + run.count};
      rank.before += std::ranges::partition_point(edges, comes_first) - edges.begin();
    });
  }
  return rank;
}

std::string_view stored_feature(const bucket& newest, std::int64_t node, std::int32_t feature) {
  for (const bucket* layer = &newest; layer; layer = layer->below()) {
    for (const column<mapped>& each : layer->node_columns) {
      const index_slot* const slot = each.feature.id == feature ? layer->find(node) : nullptr;
      if (slot && !value_of(each, slot->row).empty()) return text_in(value_of(each, slot->row));
    }
  }
  return {};
}

}  // namespace troupe::graph::internal
