#pragma once

// A node or an edge between a reader of some input format and the builder of its bucket.

#include <compare>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "troupe/graph/summary.hpp"

namespace troupe::graph::internal {

/// The values that share a form share a column.
struct feature_form {
  std::int32_t id = 0;
  feature_kind kind = feature_kind::dense;
  dtype type = dtype::uint8;
  std::uint16_t dimensions = 0;

  friend auto operator<=>(const feature_form&, const feature_form&) = default;
};

struct feature_value {
  feature_form form;
  std::string_view bytes;
};

struct record {
  static constexpr std::int64_t no_target = -1;

  std::int64_t source = 0;          ///< A node's own id.
  std::int64_t target = no_target;  ///< A node has none.
  std::int32_t type = 0;
  float weight = 0;
  std::uint64_t file = 0;  ///< Its position among the input's files.
  std::uint64_t line = 0;
  std::string_view features{};  ///< Written by `append_feature`, in the order of their ids.

  bool is_node() const { return target == no_target; }
};

template <class T>
void append_raw(std::string& bytes, const T& item) {
  bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
}

template <class T>
T take_raw(std::string_view& bytes) {
  T item;
  std::memcpy(&item, bytes.data(), sizeof item);
  bytes.remove_prefix(sizeof item);
  return item;
}

inline void append_sized(std::string& bytes, std::string_view part) {
  append_raw(bytes, static_cast<std::uint32_t>(part.size()));
  bytes.append(part);
}

inline std::string_view take_sized(std::string_view& bytes) {
  const auto size = take_raw<std::uint32_t>(bytes);
  const std::string_view part = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return part;
}

inline void append_feature(std::string& features, const feature_value& value) {
  append_raw(features, value.form);
  append_sized(features, value.bytes);
}

inline feature_value take_feature(std::string_view& features) {
  return {take_raw<feature_form>(features), take_sized(features)};
}

}  // namespace troupe::graph::internal
