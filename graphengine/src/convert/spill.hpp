#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "convert/record.hpp"

namespace troupe::graph::internal {

/// Sorts records into buckets by way of scratch files, so that only a few buckets need fit in memory.
class spill {
public:
  /// Adds records from one thread. The spill is sure to have them only after `flush`.
  class writer {
  public:
    explicit writer(spill& into) : into_{into}, pending_(into.buffers_.size()) {}

    /// In an undirected graph this adds an edge's reverse too, of the `reverse_type` or else the same.
    void add(const record& item, std::optional<std::int32_t> reverse_type = {});
    /// Makes the id a node. `name` is the text that it stands for, if any.
    void imply(std::int64_t id, std::string_view name = {}, origin from = {}, std::int32_t type = 0);
    /// Says that the next records have times, and whether those were given as dates.
    void note_times(bool are_dates = false);
    /// Speeds up a later `imply`.
    void prefetch_implied(std::int64_t id) const;
    void flush();

  private:
    friend spill;
    void append(const record& item);

    spill& into_;
    std::vector<std::string> pending_;
    std::uint64_t build_bytes_ = 0;
    std::uint64_t implied_bytes_ = 0;
    std::uint64_t records_ = 0;
    bool are_times_dates_ = false;
    std::int64_t greatest_time_ = 0;
    std::string name_;
  };

  static constexpr std::size_t buckets_min = 64;

  spill(std::filesystem::path scratch, bool is_undirected, std::size_t buckets = buckets_min);

  /// Call after the last writer. Splits the buckets until each takes about `wanted_bytes` to build.
  void divide(std::uint64_t wanted_bytes);

  std::size_t bucket_count() const { return buffers_.size(); }
  /// Without implied nodes.
  std::uint64_t record_count() const { return records_; }
  bool has_times() const { return has_times_; }
  bool has_dates() const { return has_dates_; }
  /// Of the creation times that were given as numbers.
  std::int64_t greatest_time() const { return greatest_time_; }
  std::uint64_t largest_build_bytes() const;

  /// Removes and returns a bucket's records. Threads may take different buckets at once.
  std::string take(std::size_t bucket);

private:
  struct bucket_buffer {
    std::filesystem::path file{};
    std::mutex mutex{};
    std::uint64_t bytes_on_disk = 0;
    std::string pending{};
  };

  void make_buffers(std::size_t count);
  void append(std::size_t bucket, std::string& bytes);

  std::filesystem::path scratch_;
  bool is_undirected_;
  std::deque<bucket_buffer> buffers_;
  /// Leaves out implied nodes, whose repeats depend on timing, so that the bucket count is deterministic.
  std::atomic<std::uint64_t> build_bytes_ = 0;
  std::atomic<std::uint64_t> implied_bytes_ = 0;
  std::atomic<std::uint64_t> records_ = 0;
  std::atomic<bool> has_times_ = false;
  std::atomic<bool> has_dates_ = false;
  std::atomic<std::int64_t> greatest_time_ = 0;
  /// A cache of recently implied ids, each plus one, since most ids are implied many times.
  std::unique_ptr<std::uint64_t[]> implied_;
};

}  // namespace troupe::graph::internal
