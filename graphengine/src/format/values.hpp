#pragma once

// Null, sparse and versioned feature values. The last two are laid out as DeepGNN's are, so its bytes need no
// conversion.

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "troupe/dtype.hpp"

namespace troupe::graph::internal {

template <class T>
void append_raw(std::string& bytes, const T& item) {
  bytes.append(reinterpret_cast<const char*>(&item), sizeof item);
}

template <class T>
T raw_at(std::string_view bytes, std::size_t offset) {
  T item;
  std::memcpy(&item, bytes.data() + offset, sizeof item);
  return item;
}

template <class T>
T take_raw(std::string_view& bytes) {
  const auto item = raw_at<T>(bytes, 0);
  bytes.remove_prefix(sizeof item);
  return item;
}

/// A null among reals is stored as one NaN with a payload of its own, since its feature's width is known only
/// later. Empty for another dtype.
std::string_view null_value(dtype type);

/// Fills what a dense value leaves of its place in a result: with NaN after a null, and otherwise with zeros.
void pad(std::span<std::byte> rest, std::string_view value, dtype type);

struct sparse_value {
  static constexpr std::uint32_t dimensions_max = 255;

  /// Returns nothing unless the bytes are a sparse value with elements of that size.
  static std::optional<sparse_value> in(std::string_view bytes, std::size_t element_bytes);
  /// The caller appends the coordinates and then the elements.
  static void append_header(std::string& bytes, std::size_t entries, std::uint32_t dimensions);

  std::size_t entries;
  std::uint32_t dimensions;
  std::string_view coordinates;
  std::string_view elements;
};

/// A dense value for each of several creation times.
class versioned_value {
public:
  /// Returns nothing unless the bytes are a versioned value.
  static std::optional<versioned_value> in(std::string_view bytes);
  /// From creation times and values, ordered by time.
  static std::string bytes_of(const std::vector<std::pair<std::int64_t, std::string>>& versions);

  /// For bytes that are known to be a versioned value.
  explicit versioned_value(std::string_view bytes) : bytes_{bytes}, size_{raw_at<std::uint32_t>(bytes, 0)} {}

  std::size_t size() const { return size_; }
  std::string_view operator[](std::size_t version) const {
    return bytes_.substr(offset(version), offset(version + 1) - offset(version));
  }
  /// The latest version created by `time`, or empty.
  std::string_view at_time(std::int64_t time) const;

private:
  std::int64_t created(std::size_t version) const { return raw_at<std::int64_t>(bytes_, 4 + 8 * version); }
  std::uint64_t offset(std::size_t version) const {
    return raw_at<std::uint64_t>(bytes_, 4 + 8 * (size_ + version));
  }

  std::string_view bytes_;
  std::size_t size_;
};

}  // namespace troupe::graph::internal
