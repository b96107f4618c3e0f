#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "store/arena_allocator.hpp"
#include "store/messages.hpp"

namespace troupe::detail {

struct store_tick {};

/// A node's large values. Processes write and read them in place in shared memory; this only decides where
/// they lie, fetches those of other nodes, and frees them.
class store final : public service {
public:
  store(outbox& out, std::span<std::byte> arena);

  void receive(const frame& in) override;

  std::uint64_t used_bytes() const { return allocator_.used(); }

  void on(endpoint from, const blob_created& message);
  void on(endpoint from, const blob_sealed& message);
  void on(endpoint from, const blob_opened& message);
  void on(endpoint from, const blob_closed& message);
  void on(endpoint from, const reader_disconnected& message);
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const chunk_wanted& message);
  void on(endpoint from, const chunk& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const store_tick& message);

private:
  struct blob {
    std::uint64_t size = 0;
    std::optional<std::uint64_t> offset;  ///< None while it waits for room.
    bool complete = false;
    bool referenced = true;
    std::map<endpoint, int> pins;

    object_id writer;                ///< The reply to `blob_created`.
    std::vector<object_id> readers;  ///< The replies that wait for it to be complete.
    std::vector<std::pair<endpoint, std::uint64_t>> wanted_chunks;
    std::set<endpoint> copies;  ///< The stores that have fetched it from here.

    std::uint64_t requested = 0;  ///< Of a fetch, in bytes.
    std::uint64_t received = 0;
  };
  using blob_map = std::map<object_id, blob>;

  bool is_home(const object_id& id) const { return id.creator.node == out_.self().node; }
  void queue_for_room(const object_id& id, std::uint64_t size);
  void make_room();
  std::optional<std::uint64_t> allocate_evicting(std::uint64_t size);
  void request_chunks(const object_id& id, blob& fetched);
  void complete(const object_id& id, blob& filled);
  void pin(blob& opened, const object_id& reply);
  void send_chunk(endpoint to, const object_id& id, blob& source, std::uint64_t offset);
  void fail(const object_id& id, const failure& cause);
  void erase_if_unused(blob_map::iterator found);
  void erase(blob_map::iterator found);

  outbox& out_;
  std::span<std::byte> arena_;
  arena_allocator allocator_;
  blob_map blobs_;
  std::deque<object_id> waiting_for_room_;
  ticker<store_tick> tick_;
  int ticks_without_room_ = 0;
};

}  // namespace troupe::detail
