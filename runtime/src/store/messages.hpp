#pragma once

#include <cstdint>

#include "objects/messages.hpp"

namespace troupe::detail {

// From a process to its own node's store. A blob's home is the store of the node that created it.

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

struct blob_closed {
  object_id id{};
};

/// The process has unmapped the store. That can be long after `gone`, since tensors outlive their cluster.
struct reader_disconnected {
  endpoint process{};
};

// Between stores. The reader asks for each chunk, so it sets the pace.

struct chunk_wanted {
  object_id id{};
  std::uint64_t offset = 0;
};

struct chunk {
  object_id id{};
  std::uint64_t offset = 0;
  buffer bytes{};  ///< Empty if the sender has not got the blob.
};

}  // namespace troupe::detail
