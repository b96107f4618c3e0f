#pragma once

// The only place where Cap'n Proto's exceptions become troupe's.

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <array>
#include <span>
#include <string>

#include "troupe/detail/value.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

/// Builds a message on the stack for as long as it is small.
class flat_builder {
public:
  flat_builder() = default;
  /// A message of about this size gets one segment, which spares it a copy.
  explicit flat_builder(std::size_t expected_bytes)
      : heap_(expected_bytes > sizeof(small_message) ? expected_bytes / sizeof(capnp::word) + 1 : 0) {}

  template <class Root>
  typename Root::Builder root() {
    return message_.initRoot<Root>();
  }

  std::size_t size() { return capnp::computeSerializedSizeInWords(message_) * sizeof(capnp::word); }

  /// Writes the segment table and then the segments, and returns `size()`.
  std::size_t write_to(std::byte* out);
  /// Lends the same bytes, without copying them if the message is small.
  void with_bytes(function_ref<void(std::span<const std::byte>)> use);

private:
  using small_message = std::array<capnp::word, 64>;

  /// The whole message, or nothing if it has outgrown its first segment.
  std::span<const std::byte> in_place();

  small_message stack_{};
  std::vector<std::uint64_t> heap_;
  /// A word for the table of a message with one segment, then that segment.
  std::span<capnp::word> first_ = heap_.empty()
                                      ? std::span<capnp::word>{stack_}
                                      : std::span{reinterpret_cast<capnp::word*>(heap_.data()), heap_.size()};
  capnp::MallocMessageBuilder message_{kj::arrayPtr(first_.data() + 1, first_.size() - 1)};
};

/// Use it within `read_flat`, which translates its exceptions.
class flat_reader : public capnp::FlatArrayMessageReader {
public:
  // A valid message needs only a few visits per word. The limit stops one whose pointers overlap.
  explicit flat_reader(std::span<const std::byte> bytes)
      : FlatArrayMessageReader{kj::arrayPtr(reinterpret_cast<const capnp::word*>(bytes.data()),
                                            bytes.size() / 8),
                               {.traversalLimitInWords = 2 * bytes.size() + 1024,
                                .nestingLimit = 2 * value_depth_max + 8}},
        size{static_cast<std::size_t>(reinterpret_cast<const std::byte*>(getEnd()) - bytes.data())} {}

  const std::size_t size;
};

/// Passes `read` the root and the message's size in bytes. `bytes` must start on a word.
template <class Root, class Read>
auto read_flat(std::span<const std::byte> bytes, const Read& read) {
  try {
    flat_reader message{bytes};
    return read(message.getRoot<Root>(), message.size);
  } catch (const kj::Exception& cause) {
    throw input_error{std::string{"damaged encoding: "} + cause.getDescription().cStr()};
  }
}

}  // namespace troupe::detail
