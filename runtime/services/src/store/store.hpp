#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "protocol/messages/causes.hpp"
#include "protocol/messages/store.hpp"
#include "store/arena_allocator.hpp"

namespace troupe::detail {

struct store_tick {};

/// Manages a node's large values (blobs). Processes write and read them in place in shared memory; the store
/// only decides where they lie, fetches them from other nodes, spills them and frees them.
///
/// An unmapped blob is *clean* if it can be had again, from its home store or from disk, and *dirty* if not.
/// Clean blobs are evicted when their room is needed. Dirty blobs are spilled, the least recently used first,
/// while the store is over 80% full or something waits for room.
class store final : public service {
public:
  struct tuning {
    std::uint64_t chunk_bytes = chunk_bytes_max;
    /// The limit for all blobs together, though each blob may always have one chunk in flight.
    std::size_t chunks_in_flight = 16;
    /// Readers of a blob this large fetch it from each other, which is worth one more round trip.
    std::uint64_t relayed_bytes_min = 4 << 20;
  };

  store(outbox& out, std::span<std::byte> arena, const tuning& sizes);

  void receive(const frame& in) override;
  bool is_idle() const { return blobs_.empty() && allocator_.used() == 0 && spilled_bytes_ == 0; }
  /// Checks that the bytes in use match the blobs in memory, and that every idle blob is listed as idle.
  void check_invariants() const;

  void on(endpoint from, const blob_created& message);
  void on(endpoint from, const blob_sealed& message);
  void on(endpoint from, const blob_opened& message);
  void on(endpoint from, const blob_closed& message);
  void on(endpoint from, const reader_disconnected& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const usage_wanted& message);
  void on(endpoint from, const blobs_wanted& message);
  void on(endpoint from, const size_wanted& message);
  void on(endpoint from, blob_described message);
  void on(endpoint from, const cause_wanted& message);

  // In store_room.cpp.
  void on(endpoint from, const spill_finished& message);
  void on(endpoint from, const restore_finished& message);
  void on(endpoint from, const store_tick& message);

  // In store_transfers.cpp.
  void on(endpoint from, const blob_expected& message);
  void on(endpoint from, const source_wanted& message);
  void on(endpoint from, const source_chosen& message);
  void on(endpoint from, const chunk_wanted& message);
  void on(endpoint from, const chunk& message);
  void on(endpoint from, const gone& message);

  // In store_handover.cpp.
  void on(endpoint from, const handover_wanted& message);
  void on(endpoint from, const blobs_handed_over& message);

private:
  struct fetch {
    endpoint source;
    std::uint64_t next = 0;
    std::set<std::uint64_t> awaited{};  ///< The offsets of the chunks under way.
  };

  struct blob {
    endpoint home;
    std::uint64_t size = 0;
    std::optional<std::uint64_t> offset;  ///< None while it waits for room, or is only on disk.
    bool complete = false;                ///< All the bytes are in memory.
    bool on_disk = false;
    bool referenced = true;
    std::map<endpoint, int> pins;
    std::uint64_t idle_since = 0;  ///< Its key in `clean_` or `dirty_`; 0 if it is in neither.

    object_id writer;                ///< The reply to `blob_created`, until it is sealed.
    std::vector<object_id> readers;  ///< The replies that wait for it to be complete.
    std::multimap<std::uint64_t, endpoint> wanted_chunks;
    std::vector<endpoint> copies;  ///< At its home: the stores that have fetched it, in order.
    std::optional<fetch> fetching;
    std::string origin;
    object_id ref;
  };
  using blob_map = std::map<object_id, blob>;
  using entry = blob_map::iterator;

  struct takeover {
    object_id reply;
    endpoint from;
    /// Blobs and their sizes. They are fetched one at a time, so that earlier ones can be spilled.
    std::deque<std::pair<object_id, std::uint64_t>> to_fetch;
    bool is_fetching = false;
  };

  bool is_home(const blob& held) const { return held.home == out_.self(); }
  void complete(entry filled);
  void pin(entry opened, endpoint user);
  void unpin(entry closed, endpoint user);
  void fail(entry failed, const failure& cause);
  void on_unreferenced(entry unwanted);
  void put_to_rest(entry unpinned);
  void unlist(blob& busy);
  void erase(entry ended);

  void queue_for_room(entry unplaced);
  void make_room();
  std::optional<std::uint64_t> allocate_evicting(std::uint64_t size);
  void fill(entry placed);
  void spill_next();
  std::string why_full() const;
  void give_up_waiting(entry unplaced, const failure& cause);

  void advance_takeover();
  void give_up_handovers_with(node_id lost);
  void follow_to_drain_target(entry moved, node_id drain_target);

  /// Lists a blob of another node, which then waits for room.
  void add_copy(entry added, std::uint64_t size);
  void prefetch();
  void start_fetch(entry wanted, endpoint source);
  void request_chunks(entry fetched);
  void send_chunk(endpoint to, entry source, std::uint64_t offset);

  outbox& out_;
  std::span<std::byte> arena_;
  tuning sizes_;
  arena_allocator allocator_;
  blob_map blobs_;
  std::optional<takeover> takeover_;
  handover_wanted handover_;  ///< The latest request, which may have been answered.
  std::deque<object_id> waiting_for_room_;
  std::deque<blob_expected> expected_;
  std::vector<object_id> prefetching_;
  std::map<std::uint64_t, entry> clean_;
  std::map<std::uint64_t, entry> dirty_;
  std::uint64_t clean_bytes_ = 0;
  std::uint64_t last_use_ = 0;
  std::size_t awaited_chunks_ = 0;

  int disk_jobs_ = 0;
  std::uint64_t spilling_bytes_ = 0;
  std::string spill_problem_;  ///< The spill error since the last tick, if any.
  std::uint64_t spilled_bytes_ = 0;
  std::uint64_t ever_spilled_bytes_ = 0;
  std::uint64_t sent_bytes_ = 0;
  ticker<store_tick> tick_;
  int ticks_without_room_ = 0;
};

}  // namespace troupe::detail
