#pragma once

// Lets protobuf messages travel, as the bytes of their own wire format.

#include <google/protobuf/message_lite.h>

#include <climits>
#include <cstdint>
#include <string>
#include <vector>

#include "troupe/detail/encoding.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

template <std::derived_from<google::protobuf::MessageLite> Message>
struct encoding<Message> {
  using like = std::vector<std::uint8_t>;

  static void write(writer out, const Message& message) {
    const std::size_t size = message.ByteSizeLong();
    if (size > INT_MAX) throw input_error{"a protobuf message cannot be encoded if it takes over 2 GiB"};
    buffer bytes = buffer::allocate(size);
    message.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(bytes.writable().data()));
    out.tensor({dtype::uint8, {size}, std::move(bytes)});
  }

  /// A message arrives as it was, also if it lacks a required field.
  static Message read(const reader& in) {
    const bool is_text = in.kind() == value_kind::bytes;
    const std::span<const std::byte> bytes = is_text ? bytes_of(in.text()) : in.array(dtype::uint8);
    Message message;
    if (bytes.size() > INT_MAX ||
        !message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size())))
      throw input_error{"the bytes are no protobuf message of the type " +
                        std::string{message.GetTypeName()}};
    return message;
  }
};

}  // namespace troupe::detail
