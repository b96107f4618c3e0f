// DeepGNN's JSON: a node with its edges on each line.

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "convert/numbers.hpp"
#include "readers/formats.hpp"

namespace troupe::graph::internal {
namespace {

using json = simdjson::dom::element;
using json_array = simdjson::dom::array;
using json_object = simdjson::dom::object;

constexpr int nesting_max = 64;

std::optional<json> member(json_object object, std::string_view key) {
  json found;
  return object[key].get(found) == simdjson::SUCCESS && !found.is_null() ? std::optional{found}
                                                                         : std::nullopt;
}

/// Numbers may be written as strings, since many tools cannot write a long integer otherwise.
std::string text_of(json value) {
  if (value.is_int64()) return std::to_string(std::int64_t{value});
  if (value.type() == simdjson::dom::element_type::DOUBLE) return fmt::format("{}", double{value});
  return value.is_string() ? std::string{std::string_view{value}} : simdjson::minify(value);
}

/// A long integer that was written with a point has lost its last digits.
bool is_rounded(json value) {
  return value.type() == simdjson::dom::element_type::DOUBLE && std::abs(double{value}) >= 0x1p53;
}

class json_line_parser {
public:
  json_line_parser(std::string_view line, const text_piece& piece) : line_{line}, piece_{piece} {}

  void add(json_object node) {
    const std::int64_t id = natural(node, "node_id", INT64_MAX);
    const lifetime life = lifetime_of(node, {});
    piece_.out.add({id,
                    record::no_target,
                    type(node, "node_type"),
                    weight(node, "node_weight"),
                    features_of(node),
                    {},
                    piece_.origin_of(line_.data())});
    const std::optional<json> edges = member(node, "edge");
    if (!edges) return;
    for (const json each : as<json_array>(*edges, "a list of edges")) {
      const auto edge = as<json_object>(each, "an edge");
      const lifetime own = lifetime_of(edge, life);
      if (own.created < life.created || (life.removed != lifetime::never && own.removed > life.removed))
        throw bad_text{line_.data(), "an edge is created before its node, or removed after it"};
      piece_.out.add({natural(edge, "src_id", INT64_MAX), natural(edge, "dst_id", INT64_MAX),
                      type(edge, "edge_type"), weight(edge, "weight"), features_of(edge), own});
    }
  }

private:
  [[noreturn]] void reject(std::string_view expected, json found) const {
    throw bad_text{line_.data(),
                   fmt::format("expected {}, found {}", expected, shown(simdjson::minify(found)))};
  }

  template <class T>
  T as(json value, std::string_view expected) const {
    T typed;
    if (value.get(typed) != simdjson::SUCCESS) reject(expected, value);
    return typed;
  }

  json required(json_object object, std::string_view key) const {
    if (const std::optional<json> found = member(object, key)) return *found;
    throw bad_text{line_.data(), fmt::format("the key '{}' is missing", key)};
  }

  std::int64_t integer(json value, std::string_view key, std::int64_t least, std::int64_t most) const {
    const auto number = value.is_int64() ? std::int64_t{value} : parse_integer<std::int64_t>(text_of(value));
    if (!number || is_rounded(value) || *number < least || *number > most)
      reject(fmt::format("'{}' from {} to {}", key, least, most), value);
    return *number;
  }
  std::int64_t natural(json_object object, std::string_view key, std::int64_t most) const {
    return integer(required(object, key), key, 0, most);
  }
  std::int32_t type(json_object object, std::string_view key) const {
    return static_cast<std::int32_t>(natural(object, key, INT32_MAX));
  }
  float weight(json_object object, std::string_view key) const {
    const json value = required(object, key);
    if (const auto number = as_weight(value.is_number() ? double{value} : parse_double(text_of(value))))
      return *number;
    reject("a finite weight of 0 or more", value);
  }

  std::optional<std::int64_t> time(json_object object, std::string_view key) const {
    const std::optional<json> value = member(object, key);
    if (!value) return std::nullopt;
    piece_.out.note_times();
    return integer(*value, key, INT64_MIN, INT64_MAX);
  }
  lifetime lifetime_of(json_object object, lifetime inherited) const {
    const std::int64_t removed = time(object, "removed_at").value_or(0);
    return {time(object, "created_at").value_or(inherited.created),
            removed == 0 ? inherited.removed : removed};
  }

  std::string features_of(json_object item) const {
    std::map<std::int32_t, std::string> by_id;
    for (const auto [key, values] : item) {
      if (key.find("feature") == std::string_view::npos || values.is_null()) continue;
      for (const auto [id, value] : as<json_object>(values, fmt::format("an object for '{}'", key))) {
        feature_form form = form_of(key);
        form.id = parse_integer<std::int32_t>(id).value_or(-1);
        if (form.id < 0)
          throw bad_text{line_.data(), fmt::format("expected a feature id, found {}", shown(id))};
        const std::string bytes = value.is_null() ? "" : bytes_of(value, form);
        append_feature(by_id[form.id] = {}, {form, bytes});
      }
    }
    std::string features;
    for (const auto& [id, feature] : by_id) features += feature;
    return features;
  }

  feature_form form_of(std::string_view key) const {
    constexpr std::string_view sparse = "sparse_";
    if (key == "binary_feature") return {.kind = feature_kind::string};
    const bool is_sparse = key.starts_with(sparse);
    std::string_view name = key.substr(is_sparse ? sparse.size() : 0);
    name = name.ends_with("_feature") ? name.substr(0, name.rfind('_')) : "";
    const std::optional<dtype> type = name == "float"    ? dtype::float32
                                      : name == "double" ? dtype::float64
                                                         : dtype_named(name);
    if (!type) throw bad_text{line_.data(), fmt::format("{} is no kind of feature", shown(key))};
    return {.kind = is_sparse ? feature_kind::sparse : feature_kind::dense, .type = *type};
  }

  std::string bytes_of(json value, feature_form& form) const {
    if (form.kind == feature_kind::string) return std::string{as<std::string_view>(value, "text")};
    if (form.kind == feature_kind::sparse)
      return sparse_bytes(as<json_object>(value, "coordinates and values"), form);
    form.versioned = value.is_array() && value.at(0).is_object();
    if (!form.versioned) return numbers(value, form.type);
    std::vector<std::pair<std::int64_t, std::string>> versions;
    for (const json each : json_array{value}) {
      const auto version = as<json_object>(each, "a version");
      required(version, "created_at");
      versions.emplace_back(time(version, "created_at").value(),
                            numbers(required(version, "values"), form.type));
    }
    std::ranges::stable_sort(versions, {}, [](const auto& each) { return each.first; });
    return versioned_value::bytes_of(versions);
  }

  std::string sparse_bytes(json_object value, feature_form& form) const {
    if (value.size() == 0) return {};
    const json coordinates = required(value, "coordinates");
    const std::string elements = numbers(required(value, "values"), form.type);
    const std::size_t entries = elements.size() / size_of(form.type);
    std::string places;
    std::size_t count = 0;
    for (const json entry : as<json_array>(coordinates, "a list of coordinates")) {
      const std::string own = numbers(entry, dtype::int64);
      const std::size_t dimensions = own.size() / sizeof(std::int64_t);
      if (count++ == 0) form.dimensions = static_cast<std::uint8_t>(dimensions);
      if (dimensions == 0 || dimensions != form.dimensions)
        reject("the same number of 1 to 255 coordinates in each entry", entry);
      places += own;
    }
    if (count != entries) reject(fmt::format("coordinates for {} values", entries), coordinates);
    std::string bytes;
    if (entries > 0) sparse_value::append_header(bytes, entries, form.dimensions);
    return bytes + places + elements;
  }

  /// Nested lists are flattened.
  void append_numbers(std::string& bytes, json value, dtype type) const {
    if (value.is_array()) {
      for (const json each : json_array{value}) append_numbers(bytes, each, type);
    } else if ((type < dtype::float16 && is_rounded(value)) || !append_number(bytes, type, text_of(value))) {
      reject(fmt::format("a value that fits {}", name_of(type)), value);
    }
  }
  std::string numbers(json value, dtype type) const {
    std::string bytes;
    append_numbers(bytes, value, type);
    return bytes;
  }

  std::string_view line_;
  const text_piece& piece_;
};

void add_lines(const text_piece& piece) {
  simdjson::dom::parser parser;
  if (parser.allocate(0, nesting_max + 1) != simdjson::SUCCESS) throw std::bad_alloc{};
  for (std::string_view rest = piece.text; !rest.empty();) {
    const std::string_view line = detail::take_line(rest);
    if (detail::is_blank(line)) continue;
    json_object node;
    if (const simdjson::error_code failure = parser.parse(line.data(), line.size()).get(node)) {
      throw bad_text{line.data(), fmt::format("each line must be one whole JSON object, found {}: {}",
                                              shown(line), simdjson::error_message(failure))};
    }
    json_line_parser{line, piece}.add(node);
  }
}

}  // namespace

void read_json(reading& job) {
  for (const auto* list : {&job.files.node_tables, &job.files.main}) {
    for (const std::string& file : *list) job.parse_text(file, 0, {}, add_lines);
  }
}

}  // namespace troupe::graph::internal
