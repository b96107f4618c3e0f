#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "format/file.hpp"

namespace troupe::graph::internal {

/// Remembers the rows of small ids, in an array that fits the processor's cache where the buckets' indexes do
/// not. It takes memory only as it fills, and any thread may use it.
class row_memo {
public:
  row_memo();

  static bool covers(std::int64_t id) { return static_cast<std::uint64_t>(id) < id_count; }

  // These take only ids that the memo covers.
  void prefetch(std::int64_t id) const { internal::prefetch<3>(&rows_[id]); }
  std::optional<std::uint32_t> find(std::int64_t id) const {
    const std::uint32_t known = std::atomic_ref{rows_[id]}.load(std::memory_order_relaxed);
    return known == 0 ? std::nullopt : std::optional{known - 1};
  }
  void note(std::int64_t id, std::uint32_t row) const {
    std::atomic_ref{rows_[id]}.store(row + 1, std::memory_order_relaxed);
  }

private:
  static constexpr std::size_t id_count = std::size_t{4} << 20;

  std::shared_ptr<std::uint32_t[]> rows_;  ///< Each row plus one, or 0 if unknown.
};

}  // namespace troupe::graph::internal
