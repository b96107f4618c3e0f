#include <fmt/core.h>

#include "base/system.hpp"
#include "store/store.hpp"

namespace troupe::detail {
namespace {

constexpr int ticks_until_full = 10;
constexpr int disk_jobs_max = 4;

}  // namespace

void store::queue_for_room(entry unplaced) {
  const std::uint64_t size = unplaced->second.size;
  if (size <= allocator_.capacity()) return waiting_for_room_.push_back(unplaced->first);
  fail(unplaced,
       {failure_kind::input,
        fmt::format(
            "a value of {} is larger than the object store of node {}, which holds {}: raise store_bytes",
            format_bytes(size), to_string(out_.self().node), format_bytes(allocator_.capacity()))});
}

void store::make_room() {
  while (!waiting_for_room_.empty()) {
    const entry first = blobs_.find(waiting_for_room_.front());
    first->second.offset = allocate_evicting(first->second.size);
    if (!first->second.offset) break;
    waiting_for_room_.pop_front();
    ticks_without_room_ = 0;
    fill(first);
  }
  if (waiting_for_room_.empty()) {
    ticks_without_room_ = 0;
  } else {
    tick_.arm();
  }
  // Several spills at once keep the spiller from waiting for the store between them.
  const auto is_crowded = [&] {
    return allocator_.used() - clean_bytes_ > allocator_.capacity() / 5 * 4 + spilling_bytes_;
  };
  while (!dirty_.empty() && spill_problem_.empty() && disk_jobs_ < disk_jobs_max &&
         (is_crowded() || (!waiting_for_room_.empty() && disk_jobs_ == 0)))
    spill_next();
}

std::optional<std::uint64_t> store::allocate_evicting(std::uint64_t size) {
  auto offset = allocator_.allocate(size);
  for (; !offset && !clean_.empty(); offset = allocator_.allocate(size)) {
    const entry oldest = clean_.begin()->second;
    blob& evicted = oldest->second;
    if (!evicted.on_disk) {
      erase(oldest);
      continue;
    }
    unlist(evicted);
    evicted.complete = false;
    allocator_.free(*std::exchange(evicted.offset, {}), evicted.size);
  }
  return offset;
}

void store::fill(entry placed) {
  const auto& [id, empty] = *placed;
  if (empty.on_disk) {
    ++disk_jobs_;
    pin(placed, out_.local(port::spiller));
    out_.send(out_.local(port::spiller), restore_wanted{id, *empty.offset});
  } else if (is_home(empty)) {
    pin(placed, empty.writer.creator);
    answer(out_, empty.writer, *empty.offset);
  } else if (empty.size >= sizes_.relayed_bytes_min) {
    out_.send(empty.home, source_wanted{id});
  } else {
    start_fetch(placed, empty.home);
  }
}

void store::spill_next() {
  const entry oldest = dirty_.begin()->second;
  spilling_bytes_ += oldest->second.size;
  ++disk_jobs_;
  pin(oldest, out_.local(port::spiller));
  out_.send(out_.local(port::spiller),
            spill_wanted{oldest->first, *oldest->second.offset, oldest->second.size});
}

void store::on(endpoint from, const spill_finished& message) {
  --disk_jobs_;
  const entry written = blobs_.find(message.id);
  spilling_bytes_ -= written->second.size;
  if (message.problem.empty()) {
    written->second.on_disk = true;
    spilled_bytes_ += written->second.size;
    ever_spilled_bytes_ += written->second.size;
    ticks_without_room_ = 0;
  } else {
    spill_problem_ = message.problem;
    tick_.arm();
  }
  unpin(written, from);
}

void store::on(endpoint from, const restore_finished& message) {
  --disk_jobs_;
  const entry restored = blobs_.find(message.id);
  if (!message.problem.empty()) return fail(restored, lost(message.id, message.problem));
  complete(restored);
  unpin(restored, from);
}

void store::on(endpoint, const store_tick&) {
  tick_.fired();
  const std::string problem = std::exchange(spill_problem_, {});
  // A slow disk or transfer is no reason to give up. But two drain targets could be waiting for each other.
  const bool is_busy = disk_jobs_ > 0 || (awaited_chunks_ > 0 && !takeover_);
  if (waiting_for_room_.empty() || is_busy || ++ticks_without_room_ < ticks_until_full) return;
  const entry first = blobs_.find(waiting_for_room_.front());
  const std::string cause =
      problem.empty()
          ? fmt::format("{} of {} are being read or written. Drop tensors from get, or raise store_bytes",
                        format_bytes(allocator_.used()), format_bytes(allocator_.capacity()))
          : "it " + problem;
  give_up_waiting(first, {failure_kind::overloaded,
                          fmt::format("the object store of node {} has had no room for {} in {} s: {}",
                                      to_string(out_.self().node), format_bytes(first->second.size),
                                      ticks_until_full, cause)});
}

void store::give_up_waiting(entry unplaced, const failure& cause) {
  if (!unplaced->second.on_disk) return fail(unplaced, cause);
  // Only the waiting reads fail. The blob itself is safe on disk.
  for (const object_id& reply : std::exchange(unplaced->second.readers, {})) refuse(out_, reply, cause);
  std::erase(waiting_for_room_, unplaced->first);
}

}  // namespace troupe::detail
