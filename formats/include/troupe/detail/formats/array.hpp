// A column in Arrow's memory layout. What needs only the layout is here, so that it does not load Arrow.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "troupe/detail/buffer.hpp"

namespace troupe::detail::formats {

inline constexpr std::int64_t ordered_flag = 1;
inline constexpr std::int64_t nullable_flag = 2;
/// The flags above these are troupe's own, and never reach Arrow.
inline constexpr std::int64_t arrow_flags = 0xffff;

/// `ArrowSchema` and `ArrowArray` of the C data interface in one. An array of no rows stands for its type.
struct array {
  bool is_null(std::int64_t row) const {
    if (buffers.empty() || buffers[0].empty()) return format.front() == 'n';
    return (std::to_integer<unsigned>(buffers[0].data()[(offset + row) / 8]) >> (offset + row) % 8 & 1) == 0;
  }
  bool may_have_nulls() const { return format == "n" || (!buffers.empty() && !buffers[0].empty()); }
  template <class T>
  const T* values() const {
    return reinterpret_cast<const T*>(buffers[1].data()) + offset;
  }

  std::string format = "n";
  std::string name{};
  std::string metadata{};
  std::int64_t flags = nullable_flag;
  std::int64_t length = 0;
  std::int64_t offset = 0;
  std::vector<buffer> buffers{};  ///< The first is the validity bitmap, which is empty if the type has none.
  std::vector<array> children{};
  std::vector<array> dictionary{};  ///< One or none. With one, `format` is that of the indices.
};

/// Named arrays of one length.
using table = std::vector<array>;

struct layout {
  enum class kind : std::uint8_t { null, bits, fixed, bytes, list, fixed_list, record, other };

  kind what;
  /// The bytes of a value or of an offset, or the items of a fixed list.
  std::int64_t width = 0;
};

layout layout_of(std::string_view format);

/// Where the bytes or the items of each row begin.
class row_starts {
public:
  explicit row_starts(const array& rows);

  /// `row` may equal the number of rows, which gives the end of the last row.
  std::int64_t operator[](std::int64_t row) const {
    if (!offsets_) return (first_ + row) * width_;
    if (width_ == 4) return reinterpret_cast<const std::int32_t*>(offsets_)[first_ + row];
    return reinterpret_cast<const std::int64_t*>(offsets_)[first_ + row];
  }

private:
  const std::byte* offsets_ = nullptr;
  std::int64_t first_;
  std::int64_t width_;
};

template <class Container>
buffer buffer_of(Container elements) {
  const auto owner = std::make_shared<const Container>(std::move(elements));
  return {owner, std::as_bytes(std::span{*owner})};
}

/// An empty array of that type.
array typed(std::string format, std::vector<array> children = {});
array named(array column, std::string name);
array type_of(const array& column);
table types_of(const table& columns);
array record_of(table fields, std::int64_t rows);
/// The name and the metadata of its extension type, if it has one.
std::pair<std::string, std::string> extension_of(const array& column);
std::string extension_metadata(std::string_view name, std::string_view metadata);
/// The names of the columns themselves do not count.
bool same_type(const array& a, const array& b);

array sliced(array column, std::int64_t first, std::int64_t last);
array field_of(const array& records, std::size_t index);
array items_of(const array& lists);
/// The same rows, without the parts of shared buffers that they do not use.
array trimmed(const array& column);
std::int64_t null_count(const array& column);

}  // namespace troupe::detail::formats
