#include "readers/edgelist_options.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

using json = simdjson::dom::element;

line_defaults::field field_of(json value, char length_delimiter) {
  if (value.is_null()) return std::nullopt;
  if (value.is_string()) return std::string{std::string_view{value}};
  if (!value.is_array()) return simdjson::minify(value);
  std::string length;
  for (const json part : simdjson::dom::array{value})
    length += (length.empty() ? "" : std::string{length_delimiter}) + simdjson::minify(part);
  return length;
}

char character_of(json value) {
  const std::string_view text{value};
  if (text.size() != 1) throw simdjson::simdjson_error{simdjson::INCORRECT_TYPE};
  return text.front();
}

/// Returns false if `name` is not one of the defaults.
bool set(line_defaults& defaults, std::string_view name, json value, char length_delimiter) {
  if (name == "type" || name == "weight") {
    (name == "type" ? defaults.type : defaults.weight) = field_of(value, length_delimiter);
    return true;
  }
  if (name != "feature_types" && name != "feature_lens") return false;
  for (const json each : simdjson::dom::array{value})
    (name == "feature_types" ? defaults.feature_types : defaults.feature_lengths)
        .push_back(field_of(each, length_delimiter));
  return true;
}

bool set(edgelist_options& options, std::string_view key, json value) {
  constexpr std::string_view of_nodes = "default_node_";
  constexpr std::string_view of_edges = "default_edge_";
  if (key.starts_with(of_nodes) || key.starts_with(of_edges)) {
    return set(key.starts_with(of_nodes) ? options.nodes : options.edges, key.substr(of_nodes.size()), value,
               options.length_delimiter);
  }
  if (key == "default_created_at" || key == "default_removed_at") {
    (key == "default_created_at" ? options.created : options.removed) = field_of(value, 0);
    options.is_temporal = options.is_temporal.value_or(true);
  } else if (key == "is_temporal") {
    options.is_temporal = bool{value};
  } else if (key == "delimiter" || key == "binary_escape") {
    (key == "delimiter" ? options.delimiter : options.escape) = character_of(value);
  } else {
    return key == "length_delimiter";
  }
  return true;
}

}  // namespace

edgelist_options::edgelist_options(const std::string& json) {
  if (json.empty()) return;
  simdjson::dom::parser parser;
  std::string_view current = "length_delimiter";
  simdjson::dom::object all;
  if (parser.parse(json).get(all) != simdjson::SUCCESS)
    throw input_error{"`edgelist_options` must be a JSON object"};
  try {
    if (simdjson::dom::element given; all[current].get(given) == simdjson::SUCCESS)
      length_delimiter = character_of(given);
    for (const auto [key, value] : all) {
      current = key;
      if (value.is_null() || set(*this, key, value)) continue;
      throw input_error{
          fmt::format("`edgelist_options` has '{}', which is no keyword of DeepGNN's EdgeListDecoder", key)};
    }
  } catch (const simdjson::simdjson_error&) {
    throw input_error{fmt::format("in `edgelist_options`, '{}' has a value of the wrong kind", current)};
  }
}

}  // namespace troupe::graph::internal
