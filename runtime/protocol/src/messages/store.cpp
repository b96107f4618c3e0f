#include "protocol/messages/store.hpp"

#include <cstring>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

struct chunk_header {
  object_id id;
  std::uint64_t offset;
};

}  // namespace

void post_chunk(outbox& out, endpoint to, const chunk& message) {
  list_wire_type<chunk>();
  list_wire_type<chunk_header>();
  const chunk_header header{message.id, message.offset};
  out.post({.kind = kind_of<chunk>,
            .from = out.self(),
            .to = to,
            .body = std::as_bytes(std::span{&header, 1}),
            .tail = message.bytes.span()});
}

chunk read_chunk(const frame& in) {
  chunk_header header{};
  if (in.body.size() < sizeof header) throw input_error{"damaged encoding: a chunk lacks its header"};
  std::memcpy(&header, in.body.data(), sizeof header);
  return {header.id, header.offset, buffer{nullptr, in.body.subspan(sizeof header)}};
}

}  // namespace troupe::detail
