#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace troupe::detail {

/// Tensor elements start on a cache line, wherever they live.
inline constexpr std::size_t tensor_alignment = 64;

constexpr std::size_t round_up(std::size_t size, std::size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

/// Shared bytes, on the heap or in a mapping, with copy on write.
class buffer {
public:
  buffer() = default;
  /// Read-only bytes that stay valid while `owner` lives.
  buffer(const std::shared_ptr<const void>& owner, std::span<const std::byte> bytes)
      : data_{owner, bytes.data()}, size_{bytes.size()} {}

  static buffer allocate(std::size_t size, std::size_t alignment = tensor_alignment);
  static buffer copy_of(std::span<const std::byte> bytes, std::size_t alignment = tensor_alignment);

  const std::byte* data() const { return data_.get(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::span<const std::byte> span() const { return {data(), size_}; }
  std::string_view text() const { return {reinterpret_cast<const char*>(data()), size_}; }

  /// Shares a part, which the caller has checked to be in range.
  buffer slice(std::size_t offset, std::size_t size) const { return {data_, span().subspan(offset, size)}; }

  /// Copies first, unless these are heap bytes that nothing else shares.
  std::span<std::byte> writable();

  friend bool operator==(const buffer& a, const buffer& b) { return a.text() == b.text(); }

private:
  std::shared_ptr<const std::byte> data_;
  std::size_t size_ = 0;
  bool on_heap_ = false;
};

inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span{text});
}

}  // namespace troupe::detail
