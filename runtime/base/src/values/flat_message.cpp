#include "base/values/flat_message.hpp"

#include <kj/io.h>

#include <cstring>

namespace troupe::detail {

std::span<const std::byte> flat_builder::in_place() {
  const auto segments = message_.getSegmentsForOutput();
  if (segments.size() != 1) return {};
  const std::array<std::uint32_t, 2> table{0, static_cast<std::uint32_t>(segments[0].size())};
  std::memcpy(static_cast<void*>(first_.data()), table.data(), sizeof table);
  return std::as_bytes(first_.first(1 + segments[0].size()));
}

std::size_t flat_builder::write_to(std::byte* out) {
  if (const auto small = in_place(); !small.empty()) {
    std::memcpy(out, small.data(), small.size());
    return small.size();
  }
  kj::ArrayOutputStream stream{kj::arrayPtr(reinterpret_cast<kj::byte*>(out), size())};
  capnp::writeMessage(stream, message_);
  return stream.getArray().size();
}

void flat_builder::with_bytes(function_ref<void(std::span<const std::byte>)> use) {
  if (const auto small = in_place(); !small.empty()) return use(small);
  buffer flat = buffer::allocate(size());
  write_to(flat.writable().data());
  use(flat.span());
}

}  // namespace troupe::detail
