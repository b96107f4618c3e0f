#include "protocol/wire/frame.hpp"

#include <cstring>

#include "protocol/wire/layout.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/detail/invariant.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t word = 8;

struct frame_header {
  message_kind kind;
  std::uint32_t object_count;
  std::uint64_t body_size;
  endpoint from;
  endpoint to;
};

static_assert(sizeof(frame_header) % word == 0 && sizeof(carried_object) % word == 0);

void append(frame_bytes& out, std::span<const std::byte> bytes) {
  const auto* const start = reinterpret_cast<const char*>(bytes.data());
  out.insert(out.end(), start, start + bytes.size());
}

}  // namespace

void append_frame(frame_bytes& out, const frame& message) {
  list_wire_type<frame_header>();
  const std::size_t body_size = message.body.size() + message.tail.size();
  const frame_header head{message.kind, static_cast<std::uint32_t>(message.objects.size()), body_size,
                          message.from, message.to};
  append(out, std::as_bytes(std::span{&head, 1}));
  append(out, std::as_bytes(message.objects));
  append(out, message.body);
  append(out, message.tail);
  out.resize(out.size() + round_up(body_size, word) - body_size);
}

frame_bytes copy_frame(const frame& message) {
  frame_bytes bytes;
  bytes.reserve(sizeof(frame_header) + message.objects.size_bytes() + round_up(message.body.size(), word));
  append_frame(bytes, message);
  return bytes;
}

bool take_frame(std::span<const char>& bytes, frame& message) {
  if (bytes.size() < sizeof(frame_header)) return false;
  frame_header head{};
  std::memcpy(&head, bytes.data(), sizeof head);
  const std::size_t body_start = sizeof head + head.object_count * sizeof(carried_object);
  if (head.body_size > bytes.size() || body_start + round_up(head.body_size, word) > bytes.size())
    return false;

  message = {
      .kind = head.kind,
      .from = head.from,
      .to = head.to,
      .objects = {reinterpret_cast<const carried_object*>(bytes.data() + sizeof head), head.object_count},
      .body = std::as_bytes(bytes.subspan(body_start, head.body_size))};
  bytes = bytes.subspan(body_start + round_up(head.body_size, word));
  return true;
}

frame view_frame(const frame_bytes& bytes) {
  std::span<const char> rest{bytes};
  frame message;
  invariant(take_frame(rest, message), "a copied frame is whole");
  return message;
}

}  // namespace troupe::detail
