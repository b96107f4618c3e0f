#pragma once

// The container format of a graph's files: a preamble, arrays, a checksum for each chunk of the arrays, and a
// header that locates them. A chunk is checked when it is first read, so opening costs nothing and no answer
// comes from damaged bytes.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/system.hpp"

namespace troupe::graph::internal {

inline constexpr std::size_t chunk_bytes = std::size_t{64} << 10;

/// Prefetches into the L2 cache by default, which can have many more lines in flight than L1. A `Locality` of
/// 0 is for bytes that are read once, and should evict nothing else.
template <int Locality = 1>
void prefetch(const void* address) {
  __builtin_prefetch(address, 0, Locality);
  // Otherwise GCC concludes that a function which only prefetches has no effect, and drops the call.
  asm volatile("");
}

inline void prefetch_in_passing(std::span<const std::byte> bytes) {
  constexpr std::size_t prefetched_max = 1024;  // Beyond this, the hardware prefetcher takes over.
  for (std::size_t at = 0; at < bytes.size() && at < prefetched_max; at += 64) prefetch<0>(&bytes[at]);
}

struct section {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Identifies a file's whole content: the checksum covers the header and the chunks' checksums.
struct fingerprint {
  std::uint64_t size = 0;  ///< 0 if there is no file.
  std::uint64_t checksum = 0;

  friend bool operator==(const fingerprint&, const fingerprint&) = default;
};

// These throw an `input_error` that names the path.
[[noreturn]] void throw_errno(const std::filesystem::path& path);
detail::descriptor open_path(const std::filesystem::path& path, int flags);
void write_at(const detail::descriptor& file, std::uint64_t offset, std::span<const std::byte> bytes,
              const std::filesystem::path& path);

/// Returns once a file's content, or a folder's names, are on the disk.
void sync_to_disk(const std::filesystem::path& path);

/// Whether `path` starts like a file of a graph, of any version.
bool is_graph_file(const std::filesystem::path& path);

class file_writer {
public:
  explicit file_writer(std::filesystem::path path);

  template <class Range>
  section append(const Range& items) {
    return append_bytes(std::as_bytes(std::span{items}));
  }
  fingerprint finish(std::span<const std::byte> header);

private:
  section append_bytes(std::span<const std::byte> bytes);
  void flush();

  std::filesystem::path path_;
  detail::descriptor file_;
  std::uint64_t written_ = 0;
  std::vector<std::byte> pending_;
  std::vector<std::uint64_t> checksums_;
};

struct file_place {
  struct copy_place {
    std::filesystem::path within;
    section part;
  };

  std::filesystem::path path{};
  /// Where to read a copy of the file instead.
  std::optional<copy_place> copy{};
};

/// A file mapped read-only. Opening it checks the version, the size and the header. All of it is thread-safe,
/// and throws an `input_error` that names the file.
class mapped_file {
public:
  explicit mapped_file(const file_place& place);
  mapped_file(mapped_file&&) = delete;

  fingerprint identity() const { return identity_; }
  std::span<const std::byte> header() const { return header_; }
  /// The raw bytes, without verifying checksums.
  std::span<const std::byte> bytes() const { return {bytes_.get(), identity_.size}; }
  const std::byte* start_of(const section& array) const;

  void check(const void* byte) const {
    const std::size_t chunk =
        static_cast<std::size_t>(static_cast<const std::byte*>(byte) - bytes_.get()) / chunk_bytes;
    if (!is_checked_[chunk].load(std::memory_order_relaxed)) [[unlikely]]
      check_chunk(chunk);
  }
  void check(std::span<const std::byte> bytes) const {
    for (std::size_t at = 0; at < bytes.size(); at += chunk_bytes) check(&bytes[at]);
    if (!bytes.empty()) check(&bytes.back());
  }
  void check_first(std::uint64_t bytes) const { check({bytes_.get(), std::min(bytes, arrays_end_)}); }

  [[noreturn]] void refuse(std::string_view problem) const;

private:
  void map(const file_place& place);
  void check_chunk(std::size_t chunk) const;
  void use_huge_page_if_busy(std::size_t chunk) const;

  std::filesystem::path path_;
  std::shared_ptr<const std::byte> bytes_;
  fingerprint identity_;
  std::uint64_t arrays_end_ = 0;
  std::span<const std::byte> header_;
  mutable std::vector<std::atomic<bool>> is_checked_;
};

/// An array in a file, whose items are checked as they are read.
template <class T>
class mapped {
public:
  using value_type = T;
  static_assert(chunk_bytes % sizeof(T) == 0, "an item lies in one chunk");

  mapped() = default;
  mapped(const mapped_file& file, const section& where)
      : file_{&file}, items_{reinterpret_cast<const T*>(file.start_of(where)), where.size / sizeof(T)} {}

  std::size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }

  const T& operator[](std::size_t index) const {
    file_->check(&items_[index]);
    return items_[index];
  }
  std::span<const T> span(std::size_t first, std::size_t count) const {
    file_->check(std::as_bytes(items_.subspan(first, count)));
    return items_.subspan(first, count);
  }
  void prefetch(std::size_t index) const { internal::prefetch(items_.data() + index); }

  /// The first index in `[first, last)` whose item is not `is_before`, by bisection.
  template <class Predicate>
  std::size_t partition_point(std::size_t first, std::size_t last, Predicate is_before) const {
    while (first < last) {
      const std::size_t middle = first + (last - first) / 2;
      is_before((*this)[middle]) ? first = middle + 1 : last = middle;
    }
    return first;
  }

private:
  const mapped_file* file_ = nullptr;
  std::span<const T> items_;
};

}  // namespace troupe::graph::internal
