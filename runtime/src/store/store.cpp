#include "store/store.hpp"

#include <fmt/format.h>

#include <cstring>

#include "base/system.hpp"
#include "base/time.hpp"

namespace troupe::detail {
namespace {

// Together these bound how long a control message can wait behind one transfer: a few milliseconds.
constexpr std::uint64_t chunk_bytes = 128 << 10;
constexpr std::uint64_t chunks_in_flight = 4;

constexpr auto tick_period = 1s;
constexpr int ticks_until_full = 10;

failure lost(const object_id& id, std::string_view why) {
  return {failure_kind::object_lost, fmt::format("object {} is lost: {}", to_string(id), why)};
}

}  // namespace

store::store(outbox& out, std::span<std::byte> arena)
    : out_{out}, arena_{arena}, allocator_{arena.size()}, tick_{out, tick_period} {}

void store::receive(const frame& in) {
  dispatch<blob_created, blob_sealed, blob_opened, blob_closed, reader_disconnected, unreferenced,
           chunk_wanted, chunk, gone, store_tick>(*this, in);
  make_room();
}

void store::on(endpoint, const blob_created& message) {
  blobs_[message.id].writer = message.reply;
  queue_for_room(message.id, message.size);
}

void store::on(endpoint from, const blob_sealed& message) {
  complete(message.id, blobs_.at(message.id));
  on(from, blob_closed{message.id});
}

void store::on(endpoint, const blob_opened& message) {
  if (const auto found = blobs_.find(message.id); found != blobs_.end()) {
    if (found->second.complete) return pin(found->second, message.reply);
    return found->second.readers.push_back(message.reply);
  }
  if (is_home(message.id)) return refuse(out_, message.reply, lost(message.id, "it has been freed"));
  blobs_[message.id].readers.push_back(message.reply);
  out_.send(message.id.at_owner(port::store), watch{});
  queue_for_room(message.id, message.size);
}

void store::on(endpoint from, const blob_closed& message) {
  const auto found = blobs_.find(message.id);
  if (--found->second.pins.at(from) == 0) found->second.pins.erase(from);
  erase_if_unused(found);
}

void store::on(endpoint, const reader_disconnected& message) {
  for (auto next = blobs_.begin(); next != blobs_.end();) {
    const auto found = next++;
    blob& each = found->second;
    std::erase_if(each.readers, [&](const object_id& reply) { return reply.creator == message.process; });
    each.pins.erase(message.process);
    if (each.writer.creator == message.process && !each.complete) {
      fail(found->first, lost(found->first, "the process that was writing it has ended"));
    } else {
      erase_if_unused(found);
    }
  }
}

void store::on(endpoint, const unreferenced& message) {
  const auto found = blobs_.find(message.id);
  if (found == blobs_.end()) return;
  for (const endpoint copy : std::exchange(found->second.copies, {})) out_.send(copy, message);
  found->second.referenced = false;
  if (!found->second.complete && found->second.pins.empty()) {
    return fail(message.id, lost(message.id, "it has been freed"));
  }
  erase_if_unused(found);
}

void store::on(endpoint from, const chunk_wanted& message) {
  const auto found = blobs_.find(message.id);
  if (found == blobs_.end() || !found->second.referenced) return out_.send(from, chunk{message.id});
  if (found->second.complete) return send_chunk(from, message.id, found->second, message.offset);
  found->second.wanted_chunks.emplace_back(from, message.offset);
}

void store::on(endpoint, const chunk& message) {
  const auto found = blobs_.find(message.id);
  if (found == blobs_.end() || found->second.complete) return;
  if (message.bytes.empty()) return fail(message.id, lost(message.id, "it has been freed"));

  blob& fetched = found->second;
  // Chunks of an earlier, abandoned fetch may still arrive.
  if (!fetched.offset || message.offset != fetched.received) return;
  invariant(message.bytes.size() <= fetched.size - fetched.received, "a chunk fits its blob");
  std::memcpy(&arena_[*fetched.offset + fetched.received], message.bytes.data(), message.bytes.size());
  fetched.received += message.bytes.size();
  if (fetched.received == fetched.size) return complete(message.id, fetched);
  request_chunks(message.id, fetched);
}

void store::on(endpoint from, const gone& message) {
  for (auto next = blobs_.begin(); next != blobs_.end();) {
    const auto found = next++;
    if (found->first.creator.node != from.node) continue;
    // Nobody is left to say when a complete copy is unreferenced, so it stays until its room is needed.
    if (!found->second.complete) fail(found->first, lost(found->first, "its store " + message.reason));
  }
}

void store::on(endpoint, const store_tick&) {
  tick_.fired();
  if (waiting_for_room_.empty() || ++ticks_without_room_ < ticks_until_full) return;
  const object_id id = waiting_for_room_.front();
  fail(id,
       {failure_kind::overloaded,
        fmt::format("the object store of node {} has had no room for {} in {} s: {} of {} are in use. Drop "
                    "refs and tensors, or raise store_bytes",
                    to_string(out_.self().node), format_bytes(blobs_.at(id).size), ticks_until_full,
                    format_bytes(allocator_.used()), format_bytes(allocator_.capacity()))});
}

void store::queue_for_room(const object_id& id, std::uint64_t size) {
  blobs_.at(id).size = size;
  if (size <= allocator_.capacity()) return waiting_for_room_.push_back(id);
  fail(id,
       {failure_kind::input,
        fmt::format("a value of {} is larger than the object store of node {}, which holds {}: raise "
                    "store_bytes",
                    format_bytes(size), to_string(out_.self().node), format_bytes(allocator_.capacity()))});
}

void store::make_room() {
  for (; !waiting_for_room_.empty(); waiting_for_room_.pop_front()) {
    const object_id id = waiting_for_room_.front();
    blob& placed = blobs_.at(id);
    placed.offset = allocate_evicting(placed.size);
    if (!placed.offset) return tick_.arm();
    ticks_without_room_ = 0;
    if (is_home(id)) {
      pin(placed, placed.writer);
    } else {
      request_chunks(id, placed);
    }
  }
  ticks_without_room_ = 0;
}

std::optional<std::uint64_t> store::allocate_evicting(std::uint64_t size) {
  auto offset = allocator_.allocate(size);
  for (auto next = blobs_.begin(); !offset && next != blobs_.end();) {
    const auto found = next++;
    if (is_home(found->first) || !found->second.complete || !found->second.pins.empty()) continue;
    erase(found);
    offset = allocator_.allocate(size);
  }
  return offset;
}

void store::request_chunks(const object_id& id, blob& fetched) {
  const std::uint64_t end = std::min(fetched.size, fetched.received + chunks_in_flight * chunk_bytes);
  for (; fetched.requested < end; fetched.requested += chunk_bytes) {
    out_.send(id.at_owner(port::store), chunk_wanted{id, fetched.requested});
  }
}

void store::complete(const object_id& id, blob& filled) {
  filled.complete = true;
  for (const object_id& reply : std::exchange(filled.readers, {})) pin(filled, reply);
  for (const auto& [peer, offset] : std::exchange(filled.wanted_chunks, {}))
    send_chunk(peer, id, filled, offset);
}

void store::pin(blob& opened, const object_id& reply) {
  ++opened.pins[reply.creator];
  answer(out_, reply, *opened.offset);
}

void store::send_chunk(endpoint to, const object_id& id, blob& source, std::uint64_t offset) {
  invariant(offset < source.size, "a wanted chunk lies inside its blob");
  source.copies.insert(to);
  const auto bytes = arena_.subspan(*source.offset + offset, std::min(chunk_bytes, source.size - offset));
  out_.send(to, chunk{id, offset, buffer{nullptr, bytes}});
}

void store::fail(const object_id& id, const failure& cause) {
  const auto found = blobs_.find(id);
  const blob& failed = found->second;
  if (failed.writer && !failed.offset) refuse(out_, failed.writer, cause);
  for (const object_id& reply : failed.readers) refuse(out_, reply, cause);
  for (const auto& [peer, offset] : failed.wanted_chunks) out_.send(peer, chunk{id});
  std::erase(waiting_for_room_, id);
  erase(found);
}

void store::erase_if_unused(blob_map::iterator found) {
  if (!found->second.referenced && found->second.pins.empty()) erase(found);
}

void store::erase(blob_map::iterator found) {
  if (found->second.offset) allocator_.free(*found->second.offset, found->second.size);
  blobs_.erase(found);
}

}  // namespace troupe::detail
