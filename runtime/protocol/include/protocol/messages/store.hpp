#pragma once

#include <cstdint>

#include "protocol/messages/objects.hpp"

namespace troupe::detail {

// From a process to its node's store. A blob's home is its creator's store, or that node's drain target.

/// Answered with the offset to write at.
struct blob_created {
  object_id reply{};
  object_id id{};
  std::uint64_t size = 0;
};

struct blob_sealed {
  object_id id{};
};

/// Answered with the offset to read at. The bytes stay there until `blob_closed`.
struct blob_opened {
  object_id reply{};
  object_id id{};
  std::uint64_t size = 0;
};

/// A hint that another node's blob will be opened soon, so that its transfer can overlap others.
struct blob_expected {
  object_id id{};
  std::uint64_t size = 0;
};

struct blob_closed {
  object_id id{};
};

/// To a blob's home: what made it, for people.
struct blob_described {
  object_id id{};
  std::string origin{};
  object_id ref{};  ///< The object whose value the blob is. It may be unpublished.
};

/// The process has unmapped the store. That can be long after `gone`, since tensors outlive their cluster.
struct reader_disconnected {
  endpoint process{};
};

/// Why a store may refuse a handover for the moment.
inline constexpr const char* drain_target_is_busy = "another node is being drained into the same one";

/// Answered with a `store_usage`.
struct usage_wanted {
  object_id reply{};
};

struct blob_info {
  object_id id{};
  std::uint64_t size = 0;
  bool in_memory = false;
  bool on_disk = false;
  std::vector<endpoint> readers{};  ///< The processes that have it mapped.
  std::string origin{};             ///< This and `ref` are known only at the blob's home.
  object_id ref{};
};

/// Answered with a `std::vector<blob_info>`, the largest first.
struct blobs_wanted {
  object_id reply{};
  std::size_t count_max = 0;
};

/// To a blob's home. Answered with its size.
struct size_wanted {
  object_id reply{};
  object_id id{};
};

/// From a draining store to its drain target. Answered with nothing once the target has all the blobs.
struct blobs_handed_over {
  object_id reply{};
  std::vector<std::pair<object_id, std::uint64_t>> sizes{};
};

// Between stores. The reader asks for each chunk, so it sets the pace.

/// To a large blob's home, which answers with `source_chosen`.
struct source_wanted {
  object_id id{};
};

struct source_chosen {
  object_id id{};
  endpoint source{};
};

struct chunk_wanted {
  object_id id{};
  std::uint64_t offset = 0;
};

struct chunk {
  object_id id{};
  std::uint64_t offset = 0;
  buffer bytes{};  ///< Empty if the sender has not got the blob.
};

// A chunk is not encoded, which would copy its bytes once more. It goes only to other nodes.
void post_chunk(outbox& out, endpoint to, const chunk& message);
/// Borrows the frame's bytes.
chunk read_chunk(const frame& in);

inline constexpr std::uint64_t chunk_bytes_max = 512 << 10;

/// Chunk traffic needs no order, within itself or with other frames, so it may use a separate stream.
inline bool is_bulk(const frame& message) {
  return message.kind == kind_of<chunk> || message.kind == kind_of<chunk_wanted>;
}

// From a store to its spiller, which handles them in order and owns the memory until it has answered.

/// Answered with `spill_finished`.
struct spill_wanted {
  object_id id{};
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Answered with `restore_finished`.
struct restore_wanted {
  object_id id{};
  std::uint64_t offset = 0;
};

/// Has a `chunk` sent straight from the disk.
struct spilled_chunk_wanted {
  object_id id{};
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  endpoint to{};
};

struct spill_dropped {
  object_id id{};
};

struct spill_finished {
  object_id id{};
  std::string problem{};  ///< Empty if it worked.
};

struct restore_finished {
  object_id id{};
  std::string problem{};
};

}  // namespace troupe::detail
