#pragma once

#include <atomic>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "convert/record.hpp"

namespace troupe::graph::internal {

/// Takes the first record off a bucket_buffer's bytes.
record take_record(std::string_view& bytes);

/// Sorts records into buckets by way of scratch files, so that only a few buckets need fit in memory.
class spill {
public:
  /// Adds records on one thread. They count only after `flush`.
  class writer {
  public:
    explicit writer(spill& into) : into_{into}, pending_(into.buffers_.size()) {}

    void add(const record& item);
    /// Makes the id a node. `name` is the text that it stands for, if any.
    void imply(std::int64_t id, std::string_view name = {}, origin from = {});
    void note_times() { into_.has_times_ = true; }
    void flush();

  private:
    friend spill;
    void append(const record& item);

    spill& into_;
    std::vector<std::string> pending_;
    std::uint64_t build_bytes_ = 0;
    std::uint64_t implied_bytes_ = 0;
    std::string name_;
  };

  spill(std::filesystem::path scratch, bool is_undirected);

  /// Call after the last writer. Divides the piles until one takes about `wanted_bytes` to build.
  void divide(std::uint64_t wanted_bytes);

  std::size_t bucket_count() const { return buffers_.size(); }
  bool has_times() const { return has_times_; }
  /// About the memory that building the largest bucket takes.
  std::uint64_t largest_build_bytes() const;

  /// Removes a bucket's records. Threads may take different ones at once.
  std::string take(std::size_t bucket);

private:
  struct bucket_buffer {
    std::filesystem::path file{};
    std::mutex mutex{};
    std::uint64_t bytes_on_disk = 0;
    std::string pending{};
  };

  void make_piles(std::size_t count);
  void append(std::size_t bucket, std::string& bytes);

  std::filesystem::path scratch_;
  bool is_undirected_;
  std::deque<bucket_buffer> buffers_;
  /// Without implied nodes, whose repeats depend on timing. So the number of buckets does not.
  std::atomic<std::uint64_t> build_bytes_ = 0;
  std::atomic<std::uint64_t> implied_bytes_ = 0;
  std::atomic<bool> has_times_ = false;
  /// Some ids that have been implied lately, each plus one, since most are implied many times.
  std::unique_ptr<std::uint64_t[]> implied_;
};

}  // namespace troupe::graph::internal
