#pragma once

#include <capnp/blob.h>

#include <cstring>
#include <span>

#include "troupe/detail/value.hpp"

namespace troupe::detail {

// Cap'n Proto's readers and builders are a few pointers and sizes, so they can rest in plain storage.

template <class Cursor>
cursor_storage store_cursor(const Cursor& cursor) {
  static_assert(sizeof(Cursor) <= sizeof(cursor_storage) && std::is_trivially_destructible_v<Cursor>);
  cursor_storage storage{};
  std::memcpy(storage.data(), static_cast<const void*>(&cursor), sizeof cursor);
  return storage;
}

template <class Cursor>
void load_cursor(const cursor_storage& storage, Cursor& cursor) {
  std::memcpy(static_cast<void*>(&cursor), storage.data(), sizeof cursor);
}

inline capnp::Data::Reader as_data(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

inline std::span<const std::byte> as_span(capnp::Data::Reader data) {
  return {reinterpret_cast<const std::byte*>(data.begin()), data.size()};
}

}  // namespace troupe::detail
