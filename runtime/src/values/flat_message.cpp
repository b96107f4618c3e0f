#include "values/flat_message.hpp"

#include <kj/io.h>

#include <cstring>

namespace troupe::detail {

void flat_builder::write_to(std::byte* out) {
  kj::ArrayOutputStream stream{kj::arrayPtr(reinterpret_cast<kj::byte*>(out), size())};
  capnp::writeMessage(stream, message_);
}

void flat_builder::with_bytes(function_ref<void(std::span<const std::byte>)> use) {
  const auto segments = message_.getSegmentsForOutput();
  if (segments.size() > 1) {
    buffer flat = buffer::allocate(size());
    write_to(flat.writable().data());
    return use(flat.span());
  }
  const std::array<std::uint32_t, 2> table{0, static_cast<std::uint32_t>(segments[0].size())};
  std::memcpy(static_cast<void*>(stack_.data()), table.data(), sizeof table);
  use(std::as_bytes(std::span{stack_}.first(1 + segments[0].size())));
}

}  // namespace troupe::detail
