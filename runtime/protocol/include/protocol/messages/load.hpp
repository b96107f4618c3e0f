#pragma once

#include <atomic>

#include "base/ids.hpp"

namespace troupe::detail {

/// The bytes on this process's links to other nodes and to admin clients, before encryption.
struct link_traffic {
  static inline std::atomic<std::uint64_t> sent_bytes = 0;
  static inline std::atomic<std::uint64_t> received_bytes = 0;
};

struct node_load {
  double load_average = 0;  ///< Of the machine, over a minute.
  std::uint64_t memory_bytes = 0;
  std::uint64_t memory_limit = 0;
  std::uint64_t processes = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
};

/// To a launcher. Answered with a `node_load`.
struct load_wanted {
  object_id reply{};
};

}  // namespace troupe::detail
