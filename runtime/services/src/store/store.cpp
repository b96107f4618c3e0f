#include "store/store.hpp"

#include <algorithm>

#include "troupe/cluster.hpp"

namespace troupe::detail {

store::store(outbox& out, std::span<std::byte> arena, const tuning& sizes)
    : out_{out}, arena_{arena}, sizes_{sizes}, allocator_{arena.size()}, tick_{out, 1s} {}

void store::receive(const frame& in) {
  if (in.kind == kind_of<chunk>) on(in.from, read_chunk(in));
  dispatch<blob_opened, blob_expected, blob_closed, chunk_wanted, blob_created, blob_sealed, unreferenced,
           reader_disconnected, source_wanted, source_chosen, spill_finished, restore_finished, usage_wanted,
           blob_described, cause_wanted, blobs_wanted, size_wanted, handover_wanted, blobs_handed_over, gone,
           store_tick>(*this, in);
  if (takeover_) advance_takeover();
  prefetch();
  make_room();
}

void store::on(endpoint, const blob_created& message) {
  const entry made = blobs_.emplace(message.id, blob{}).first;
  made->second.home = out_.self();
  made->second.size = message.size;
  made->second.writer = message.reply;
  queue_for_room(made);
}

void store::on(endpoint from, const blob_sealed& message) {
  const entry written = blobs_.find(message.id);
  written->second.writer = {};
  complete(written);
  unpin(written, from);
}

void store::on(endpoint from, const blob_opened& message) {
  auto [found, is_new] = blobs_.try_emplace(message.id);
  blob& opened = found->second;
  if (opened.complete) {
    pin(found, from);
    return answer(out_, message.reply, *opened.offset);
  }
  opened.readers.push_back(message.reply);
  if (is_new) return add_copy(found, message.size);
  const bool is_only_on_disk =
      opened.on_disk && !opened.offset && std::ranges::count(waiting_for_room_, message.id) == 0;
  if (is_only_on_disk) queue_for_room(found);
}

void store::on(endpoint from, const blob_closed& message) {
  unpin(blobs_.find(message.id), from);
}

void store::on(endpoint, const reader_disconnected& message) {
  for (auto next = blobs_.begin(); next != blobs_.end();) {
    const entry found = next++;
    blob& each = found->second;
    std::erase_if(each.readers, [&](const object_id& reply) { return reply.creator == message.process; });
    if (each.writer.creator == message.process) {
      fail(found, lost(found->first, "the process that was writing it has ended"));
    } else if (each.pins.erase(message.process) > 0 && each.pins.empty()) {
      put_to_rest(found);
    }
  }
}

void store::on(endpoint, const unreferenced& message) {
  const entry found = blobs_.find(message.id);
  if (found == blobs_.end()) return;
  for (const endpoint copy : std::exchange(found->second.copies, {})) out_.send(copy, message);
  on_unreferenced(found);
}

void store::on_unreferenced(entry unwanted) {
  unwanted->second.referenced = false;
  if (unwanted->second.pins.empty()) fail(unwanted, lost(unwanted->first, "it has been freed"));
}

void store::on(endpoint, const usage_wanted& message) {
  using count = number<std::int64_t>;
  answer(out_, message.reply,
         store_usage{count{allocator_.capacity()}, count{allocator_.used()}, count{spilled_bytes_},
                     count{blobs_.size()}, count{sent_bytes_}, count{ever_spilled_bytes_}});
}

void store::on(endpoint, const blobs_wanted& message) {
  std::vector<blob_info> all;
  all.reserve(blobs_.size());
  for (const auto& [id, each] : blobs_) {
    blob_info& listed =
        all.emplace_back(blob_info{id, each.size, each.complete, each.on_disk, {}, each.origin, each.ref});
    for (const auto& [user, count] : each.pins) {
      if (!user.is_service()) listed.readers.push_back(user);
    }
  }
  std::ranges::stable_sort(all, std::greater{}, &blob_info::size);
  all.resize(std::min(all.size(), message.count_max));
  answer(out_, message.reply, all);
}

void store::on(endpoint, blob_described message) {
  const entry found = blobs_.find(message.id);
  if (found == blobs_.end() || !found->second.origin.empty()) return;
  found->second.origin = std::move(message.origin);
  found->second.ref = message.ref;
}

void store::on(endpoint, const size_wanted& message) {
  const entry found = blobs_.find(message.id);
  if (found == blobs_.end()) return refuse(out_, message.reply, lost(message.id, "it has been freed"));
  answer(out_, message.reply, found->second.size);
}

void store::complete(entry filled) {
  blob& whole = filled->second;
  whole.complete = true;
  whole.fetching.reset();
  for (const object_id& reply : std::exchange(whole.readers, {})) {
    pin(filled, reply.creator);
    answer(out_, reply, *whole.offset);
  }
  for (const auto& [offset, peer] : std::exchange(whole.wanted_chunks, {})) send_chunk(peer, filled, offset);
  if (whole.pins.empty()) put_to_rest(filled);
}

void store::pin(entry opened, endpoint user) {
  unlist(opened->second);
  ++opened->second.pins[user];
}

void store::unpin(entry closed, endpoint user) {
  auto& pins = closed->second.pins;
  if (--pins.at(user) == 0) pins.erase(user);
  if (pins.empty()) put_to_rest(closed);
}

void store::put_to_rest(entry unpinned) {
  blob& idle = unpinned->second;
  if (!idle.referenced) return erase(unpinned);
  const bool is_clean = idle.on_disk || !is_home(idle);
  idle.idle_since = ++last_use_;
  (is_clean ? clean_ : dirty_).emplace(idle.idle_since, unpinned);
  if (is_clean) clean_bytes_ += idle.size;
}

void store::unlist(blob& busy) {
  if (clean_.erase(busy.idle_since) > 0) clean_bytes_ -= busy.size;
  dirty_.erase(std::exchange(busy.idle_since, 0));
}

void store::fail(entry failed, const failure& cause) {
  const auto& [id, ending] = *failed;
  // A blob that was freed meanwhile need not be handed over, so its loss does not fail the drain.
  if (takeover_ && takeover_->to_fetch.front().first == id && cause.kind != failure_kind::object_lost)
    refuse(out_, std::exchange(takeover_->reply, {}), cause);
  if (ending.writer && !ending.offset) refuse(out_, ending.writer, cause);
  for (const object_id& reply : ending.readers) refuse(out_, reply, cause);
  for (const auto& [offset, peer] : ending.wanted_chunks) post_chunk(out_, peer, {id});
  for (const endpoint copy : ending.copies) out_.send(copy, unreferenced{id});
  if (!ending.offset) std::erase(waiting_for_room_, id);
  erase(failed);
}

void store::erase(entry ended) {
  blob& freed = ended->second;
  unlist(freed);
  if (freed.fetching) awaited_chunks_ -= freed.fetching->awaited.size();
  if (freed.offset) allocator_.free(*freed.offset, freed.size);
  if (freed.on_disk) {
    spilled_bytes_ -= freed.size;
    out_.send(out_.local(port::spiller), spill_dropped{ended->first});
  }
  blobs_.erase(ended);
}

void store::check_invariants() const {
  std::uint64_t used = 0;
  std::size_t awaited = 0;
  for (const auto& [id, each] : blobs_) {
    if (each.fetching) awaited += each.fetching->awaited.size();
    if (each.offset) used += round_up(each.size, arena_allocator::page);
    const bool is_idle = each.complete && each.pins.empty();
    invariant(is_idle == (clean_.contains(each.idle_since) || dirty_.contains(each.idle_since)),
              "just the idle blobs are listed");
    invariant(each.referenced || !each.pins.empty(), "a blob that nobody can use is freed");
  }
  invariant(awaited == awaited_chunks_, "every chunk under way is counted");
  invariant(used == allocator_.used(), "every page in use belongs to a blob");
}

}  // namespace troupe::detail
