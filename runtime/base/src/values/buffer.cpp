#include "troupe/detail/buffer.hpp"

#include <cstdint>
#include <cstring>

#include "values/block_cache.hpp"

namespace troupe::detail {

buffer buffer::allocate(std::size_t size, std::size_t alignment) {
  if (size == 0) return {};
  // One allocation holds the reference count and the bytes. It is not aligned, hence the extra bytes.
  auto block = size >= cached_block_bytes_min
                   ? cached_block(size)
                   : std::make_shared_for_overwrite<std::byte[]>(size + alignment - 1);
  std::byte* const start = block.get() + (-reinterpret_cast<std::uintptr_t>(block.get()) & (alignment - 1));
  buffer result;
  result.data_ = {std::move(block), start};
  result.size_ = size;
  result.on_heap_ = true;
  return result;
}

buffer buffer::copy_of(std::span<const std::byte> bytes, std::size_t alignment) {
  buffer result = allocate(bytes.size(), alignment);
  if (!bytes.empty()) std::memcpy(result.writable().data(), bytes.data(), bytes.size());
  return result;
}

std::span<std::byte> buffer::writable() {
  if (!empty() && (!on_heap_ || data_.use_count() > 1)) *this = copy_of(span());
  return {const_cast<std::byte*>(data()), size_};
}

}  // namespace troupe::detail
