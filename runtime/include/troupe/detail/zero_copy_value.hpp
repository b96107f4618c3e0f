#pragma once

#include <optional>
#include <vector>

#include "troupe/detail/encoding.hpp"

namespace troupe::detail {

/// A heap value that shares the memory of its tensors, so that nesting it in another copies them only once.
struct zero_copy_value {
  std::size_t size() const;
  /// What `encode` would have given.
  value joined() const;

  value head{};
  std::vector<buffer> side{};  ///< The pieces of the side area, unless `head` has that too.
};

zero_copy_value encode_zero_copy_with(function_ref<void(writer)> write);
void decode_with(const zero_copy_value& encoded, function_ref<void(reader)> read);

template <class T>
zero_copy_value encode_zero_copy(const T& item) {
  return encode_zero_copy_with([&](writer out) { write_value(out, item); });
}

template <class T>
T decode(const zero_copy_value& encoded) {
  std::optional<T> item;
  decode_with(encoded, [&](const reader& in) { item.emplace(read_value<T>(in)); });
  return std::move(*item);
}

}  // namespace troupe::detail
