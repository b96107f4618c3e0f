#include <algorithm>

#include "batches/dtypes.hpp"
#include "troupe/data/column.hpp"
#include "troupe/errors.hpp"

namespace troupe {
namespace {

using detail::datasets::column_layer;
using detail::datasets::overloaded;

enum layer_kind : std::uint8_t { numbers_kind, text_kind, list_kind, value_kind };

void append_layers(std::vector<column_layer>& layers, const data::any_column& column) {
  column_layer& layer = layers.emplace_back();
  layer.kind = static_cast<std::uint8_t>(column.values().index());
  layer.validity = detail::inside_of(column.nulls());
  std::visit(overloaded{[&](const any_tensor& numbers) { layer.numbers = numbers; },
                        [&](const data::text_column& text) {
                          auto [offsets, bytes] = codec<data::text_column>::encode(text);
                          layer.numbers = std::move(offsets);
                          layer.text = std::move(bytes);
                        },
                        [&](const data::list_column& lists) {
                          tensor<std::int64_t> offsets = lists.offsets();
                          if (const std::int64_t start = offsets[0]; start > 0) {
                            for (std::int64_t& offset : offsets.mutable_values()) offset -= start;
                          }
                          layer.numbers = std::move(offsets);
                          append_layers(layers, lists.used_items());
                        },
                        [&](const data::value_column& whole) { layer.values = detail::inside_of(whole); }},
             column.values());
}

data::column_values values_of(column_layer& layer, data::any_column items) {
  switch (layer.kind) {
    case numbers_kind: return std::move(layer.numbers);
    case text_kind: return data::text_column{layer.numbers.as<std::int64_t>(), std::move(layer.text)};
    case list_kind: return data::list_column{layer.numbers.as<std::int64_t>(), std::move(items)};
    case value_kind: return data::value_column{std::move(layer.values)};
    default: throw input_error{"damaged encoding: a column is of no known kind"};
  }
}

}  // namespace

std::vector<column_layer> codec<data::any_column>::encode(const data::any_column& column) {
  std::vector<column_layer> layers;
  append_layers(layers, column);
  return layers;
}

data::any_column codec<data::any_column>::decode(std::vector<column_layer> layers) {
  data::any_column column;
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer)
    column = {values_of(*layer, std::move(column)), data::null_mask{std::move(layer->validity)}};
  return column;
}

}  // namespace troupe
