#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "troupe/dtype.hpp"

namespace troupe::graph {

/// The numbers are stored in files: add to the end only.
enum class feature_kind : std::uint8_t {
  dense,
  sparse,
  string,
  untyped,  ///< Bytes from DeepGNN's binary format, which any call may read as any dtype.
};

/// What a graph's times count. The numbers are stored in files: add to the end only.
enum class time_scale : std::uint8_t {
  unknown,  ///< Numbers that could be seconds since 1970.
  dates,
  other,  ///< Numbers too small or too large for that, such as a spreadsheet's days, or milliseconds.
};

/// One form in which a feature occurs. Items of different types may use one id for different forms.
struct feature_info {
  std::int32_t id = 0;
  feature_kind kind = feature_kind::dense;
  dtype type = dtype::float32;  ///< `uint8` for a string or an untyped feature.
  std::int32_t dimensions = 0;  ///< Coordinates per value of a sparse feature, else 0.
  std::int64_t width = 0;       ///< The most values that any item has.
  bool versioned = false;       ///< Reading it takes timestamps.
  std::string name{};
  bool is_scalar = false;  ///< It came from one column of single numbers.

  friend bool operator==(const feature_info&, const feature_info&) = default;
};

struct type_info {
  std::int32_t type = 0;
  std::int64_t count = 0;
  std::string name{};
  std::vector<feature_info> features{};
  /// For an edge type from `from_tables`, the node types at its ends.
  std::int32_t source_type = -1;
  std::int32_t target_type = -1;
  bool has_text_ids = false;  ///< For a node type from `from_tables`.
  /// For an edge type from `from_tables`, the columns that gave its weights and creation times.
  std::string weight_column{};
  std::string time_column{};
  /// Those that the user named as an edge type's ends. The first is also that of a node type's ids.
  std::string source_column{};
  std::string target_column{};

  friend bool operator==(const type_info&, const type_info&) = default;
};

/// What a graph holds. The lists are in ascending order of numbers.
struct summary {
  std::int64_t nodes = 0;
  std::int64_t edges = 0;
  std::vector<type_info> node_types{};
  std::vector<type_info> edge_types{};
  std::vector<feature_info> node_features{};
  std::vector<feature_info> edge_features{};
  bool temporal = false;
  bool has_names = false;         ///< Whether any id stands for text: see `id_of`.
  bool has_ids_per_type = false;  ///< Whether each node type has ids of its own: see `client::ids_of`.
  bool undirected = false;
  time_scale times = time_scale::unknown;

  friend bool operator==(const summary&, const summary&) = default;
};

/// Such as `float32[1433]`, `sparse int32[2] in 3 dimensions` or `string[12]`.
std::string to_string(const feature_info& feature);

/// Its name or else its number. An edge type with ends is such as `user__rates__film`.
std::string name_of(const type_info& type, const summary& graph);

/// A few lines for people to read, with no newline after the last.
std::string to_string(const summary& graph);
std::ostream& operator<<(std::ostream& out, const summary& graph);

}  // namespace troupe::graph
