// Transfers between nodes. The readers of a large blob form a binary tree below its home, and each passes
// chunks on as they arrive, so no node sends the blob more than twice.

#include <algorithm>
#include <cstring>

#include "store/store.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t readers_per_source = 2;
/// Further hints are dropped.
constexpr std::size_t expected_max = 10'000;

std::size_t position_among(std::vector<endpoint>& copies, endpoint reader) {
  const auto position = static_cast<std::size_t>(std::ranges::find(copies, reader) - copies.begin());
  if (position == copies.size()) copies.push_back(reader);
  return position;
}

}  // namespace

void store::add_copy(entry added, std::uint64_t size) {
  auto& [id, copy] = *added;
  copy.home = id.at_owner(port::store);
  copy.size = size;
  if (is_home(copy)) return fail(added, lost(id, "it has been freed"));
  out_.send(copy.home, watch{});
  queue_for_room(added);
}

void store::on(endpoint, const blob_expected& message) {
  if (expected_.size() < expected_max) expected_.push_back(message);
}

void store::prefetch() {
  std::uint64_t bytes_under_way = 0;
  std::erase_if(prefetching_, [&](const object_id& id) {
    const entry found = blobs_.find(id);
    if (found == blobs_.end() || found->second.complete) return true;
    bytes_under_way += found->second.size;
    return false;
  });
  for (; !expected_.empty() && bytes_under_way < sizes_.chunks_in_flight * sizes_.chunk_bytes;
       expected_.pop_front()) {
    const auto [id, size] = expected_.front();
    // A hint must not make the store evict or spill anything.
    const bool has_room = waiting_for_room_.empty() && allocator_.used() + size <= allocator_.capacity() / 2;
    const auto gap = has_room && !blobs_.contains(id) ? allocator_.allocate(size) : std::nullopt;
    if (!gap) continue;
    allocator_.free(*gap, size);
    prefetching_.push_back(id);
    bytes_under_way += size;
    add_copy(blobs_.try_emplace(id).first, size);
    make_room();
  }
}

void store::on(endpoint from, const source_wanted& message) {
  endpoint source = out_.self();
  if (const entry found = blobs_.find(message.id); found != blobs_.end() && found->second.referenced) {
    std::vector<endpoint>& copies = found->second.copies;
    const std::size_t parent = position_among(copies, from) / readers_per_source;
    if (parent > 0) source = copies[parent - 1];
  }
  out_.send(from, source_chosen{message.id, source});
}

void store::on(endpoint, const source_chosen& message) {
  const entry found = blobs_.find(message.id);
  if (found == blobs_.end() || !found->second.offset || found->second.complete || found->second.fetching)
    return;
  out_.send(message.source, watch{});
  start_fetch(found, message.source);
}

void store::start_fetch(entry wanted, endpoint source) {
  std::optional<fetch>& fetching = wanted->second.fetching;
  if (!fetching) fetching = fetch{};
  fetching->source = source;
  for (const std::uint64_t offset : fetching->awaited) out_.send(source, chunk_wanted{wanted->first, offset});
  request_chunks(wanted);
}

void store::request_chunks(entry fetched) {
  auto& [source, next, awaited] = *fetched->second.fetching;
  for (; next < fetched->second.size && (awaited.empty() || awaited_chunks_ < sizes_.chunks_in_flight);
       next += sizes_.chunk_bytes) {
    awaited.insert(next);
    ++awaited_chunks_;
    out_.send(source, chunk_wanted{fetched->first, next});
  }
  if (awaited.empty()) complete(fetched);
}

void store::on(endpoint from, const chunk_wanted& message) {
  const entry found = blobs_.find(message.id);
  if (found == blobs_.end() || !found->second.referenced) return post_chunk(out_, from, {message.id});
  blob& source = found->second;
  if (is_home(source)) position_among(source.copies, from);
  const auto& fetching = source.fetching;
  const bool has_arrived =
      fetching && message.offset < fetching->next && !fetching->awaited.contains(message.offset);
  if (source.complete || source.on_disk || has_arrived) return send_chunk(from, found, message.offset);
  // Waiting for a relay that itself waits for room could close a cycle between two full stores.
  if (!source.offset && !is_home(source)) return post_chunk(out_, from, {message.id});
  source.wanted_chunks.emplace(message.offset, from);
}

void store::send_chunk(endpoint to, entry source, std::uint64_t offset) {
  const auto& [id, held] = *source;
  invariant(offset < held.size, "a wanted chunk lies inside its blob");
  const std::uint64_t size = std::min(sizes_.chunk_bytes, held.size - offset);
  sent_bytes_ += size;
  if (held.on_disk && !held.complete)
    return out_.send(out_.local(port::spiller), spilled_chunk_wanted{id, offset, size, to});
  post_chunk(out_, to, {id, offset, buffer{nullptr, arena_.subspan(*held.offset + offset, size)}});
}

void store::on(endpoint from, const chunk& message) {
  const entry found = blobs_.find(message.id);
  if (found == blobs_.end() || !found->second.fetching) return;
  blob& fetched = found->second;
  if (message.bytes.empty()) {
    if (from.node != fetched.fetching->source.node) return;
    if (from.node == fetched.home.node) return fail(found, lost(message.id, "it has been freed"));
    return start_fetch(found, fetched.home);
  }
  // An earlier source's chunks may still arrive.
  if (fetched.fetching->awaited.erase(message.offset) == 0) return;
  --awaited_chunks_;
  invariant(message.bytes.size() <= fetched.size - message.offset, "a chunk fits its blob");
  std::memcpy(&arena_[*fetched.offset + message.offset], message.bytes.data(), message.bytes.size());
  while (const auto wanted = fetched.wanted_chunks.extract(message.offset))
    send_chunk(wanted.mapped(), found, message.offset);
  request_chunks(found);
}

void store::on(endpoint from, const gone& message) {
  give_up_handovers_with(from.node);
  for (auto next = blobs_.begin(); next != blobs_.end();) {
    const entry found = next++;
    const auto& [id, each] = *found;
    if (each.home.node != from.node) {
      if (each.fetching && each.fetching->source == from) start_fetch(found, each.home);
    } else if (each.complete) {
      // The blob's home has gone, so nobody is left to say when this copy can be freed.
      on_unreferenced(found);
    } else if (message.drain_target != node_id{} && message.drain_target != out_.self().node) {
      follow_to_drain_target(found, message.drain_target);
    } else {
      fail(found, lost(id, "its store " + message.reason));
    }
  }
}

}  // namespace troupe::detail
