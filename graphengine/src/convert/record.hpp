#pragma once

// A record carries a node or an edge from an input reader to the builder of its bucket.

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/layout.hpp"
#include "format/values.hpp"
#include "troupe/graph/summary.hpp"

namespace troupe::graph::internal {

/// The values that share a form share a column.
struct feature_form {
  std::int32_t id = 0;
  feature_kind kind = feature_kind::dense;
  dtype type = dtype::uint8;
  std::uint8_t dimensions = 0;
  bool versioned = false;

  friend auto operator<=>(const feature_form&, const feature_form&) = default;
};

struct feature_value {
  feature_form form;
  std::string_view bytes;
  /// A null in an update. It keeps a stored value. Without one it is `bytes`, or an error if those are empty.
  bool is_null = false;
};

/// A file, or a table whose rows are counted from 0.
struct input_source {
  std::string name{};
  bool has_rows = false;
};

struct origin {
  static constexpr std::uint64_t no_line = (std::uint64_t{1} << 44) - 1;
  static constexpr std::size_t files_max = std::size_t{1} << 20;

  /// `FILE:LINE`, `FILE`, or `TABLE, row N`.
  std::string to_string(const std::vector<input_source>& files) const;

  std::uint64_t file : 20 = 0;  ///< An index into the input's files.
  std::uint64_t offset : 44 = no_line;
};

struct record {
  static constexpr std::int64_t no_target = -1;
  /// The weight of a node that gives none. It keeps the one that it has, or gets 1.
  static constexpr float no_weight = -1;

  /// Where a record came from, in the order in which a node's records count.
  enum class basis : std::uint8_t {
    given,
    stored,   ///< In a layer that is being merged. `from` counts the layers, newest first.
    implied,  ///< A node that is only the end of an edge.
  };

  bool is_node() const { return target == no_target; }

  std::int64_t source = 0;          ///< A node's own id.
  std::int64_t target = no_target;  ///< `no_target` for a node.
  std::int32_t type = 0;
  float weight = 1;
  std::string_view features{};  ///< Written by `append_feature`, in the order of their ids.
  lifetime time{};              ///< Edges only.
  origin from{};                ///< Nodes only.
  basis kind = basis::given;
};

inline feature_form form_of(const feature_info& feature) {
  return {feature.id, feature.kind, feature.type, static_cast<std::uint8_t>(feature.dimensions),
          feature.versioned};
}

// A record as bytes, in scratch files and between processes.
void append_record(std::string& bytes, const record& item);
record take_record(std::string_view& bytes);

/// An empty value counts as missing, and is not stored. So a 0 before the size can mark a null.
inline void append_feature(std::string& features, const feature_value& value) {
  if (value.bytes.empty() && !value.is_null) return;
  append_raw(features, value.form);
  if (value.is_null) append_raw(features, std::uint32_t{0});
  append_raw(features, static_cast<std::uint32_t>(value.bytes.size()));
  features += value.bytes;
}

inline feature_value take_feature(std::string_view& features) {
  const auto form = take_raw<feature_form>(features);
  auto size = take_raw<std::uint32_t>(features);
  const bool is_null = size == 0;
  if (is_null) size = take_raw<std::uint32_t>(features);
  return {form, std::exchange(features, features.substr(size)).substr(0, size), is_null};
}

}  // namespace troupe::graph::internal
