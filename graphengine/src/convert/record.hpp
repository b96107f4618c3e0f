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

/// Whether a time is too small or too large to be taken for seconds since 1970.
inline bool is_of_another_scale(std::int64_t time) {
  constexpr std::int64_t year = std::int64_t{365} * 24 * 60 * 60;
  return (time > 0 && time < year) || time > 3000 * year;
}

/// The values that share a form share a column.
struct feature_form {
  std::int32_t id = 0;
  feature_kind kind = feature_kind::dense;
  dtype type = dtype::uint8;
  std::uint8_t dimensions = 0;
  bool versioned = false;

  friend auto operator<=>(const feature_form&, const feature_form&) = default;
};

/// Only reals can hold a null, as NaN.
inline feature_form holding_nulls(feature_form form) {
  if (form.kind != feature_kind::string && null_value(form.type).empty()) form.type = dtype::float64;
  return form;
}

/// An untyped form belongs to a column that has had no value yet. Its dtype is real once that has had a null.
inline bool has_had_null(const feature_form& untyped) {
  return !null_value(untyped.type).empty();
}

struct feature_value {
  feature_form form;
  std::string_view bytes;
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

/// An empty value counts as missing, and is not stored.
inline void append_feature(std::string& features, const feature_value& value) {
  if (value.bytes.empty()) return;
  append_raw(features, value.form);
  append_raw(features, static_cast<std::uint32_t>(value.bytes.size()));
  features += value.bytes;
}

/// A null that only the bucket's builder can settle, which reads it as an empty value. In an update it keeps
/// a stored value. Its form is untyped if its column has had nothing but nulls so far.
inline void append_null(std::string& features, const feature_form& form) {
  append_raw(features, form);
  append_raw(features, std::uint32_t{0});
}

inline feature_value take_feature(std::string_view& features) {
  const auto form = take_raw<feature_form>(features);
  const auto size = take_raw<std::uint32_t>(features);
  return {form, std::exchange(features, features.substr(size)).substr(0, size)};
}

}  // namespace troupe::graph::internal
