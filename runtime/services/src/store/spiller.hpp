#pragma once

#include <filesystem>
#include <map>

#include "base/system.hpp"
#include "protocol/messages/store.hpp"
#include "protocol/wire/message.hpp"
#include "store/arena_allocator.hpp"

namespace troupe::detail {

struct spiller_tick {};

/// Moves blobs between a store's memory and the disk. They share one file that has no name, so not even a
/// killed node leaves anything behind, and a freed blob soon becomes a hole in it.
class spiller final : public service {
public:
  spiller(outbox& out, std::span<std::byte> arena, std::filesystem::path folder);

  void receive(const frame& in) override;

  void on(endpoint from, const spill_wanted& message);
  void on(endpoint from, const restore_wanted& message);
  void on(endpoint from, const spilled_chunk_wanted& message);
  void on(endpoint from, const spill_dropped& message);
  void on(endpoint from, const spiller_tick& message);

private:
  struct extent {
    std::uint64_t position;
    std::uint64_t size;
  };

  void open();
  void reuse(std::uint64_t position, std::uint64_t size);
  void read(std::span<std::byte> into, std::uint64_t position) const;

  outbox& out_;
  std::span<std::byte> arena_;
  std::filesystem::path folder_;
  descriptor file_;
  arena_allocator allocator_;
  std::map<object_id, extent> extents_;
  /// The ends of the free ranges that are no holes yet, by their starts.
  std::map<std::uint64_t, std::uint64_t> freed_;
  std::uint64_t recent_bytes_ = 0;  ///< Written since the last tick.
  ticker<spiller_tick> tick_{out_, 500ms};
};

}  // namespace troupe::detail
