#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <mutex>
#include <string>
#include <vector>

#include "kernels/query.hpp"
#include "troupe/handle.hpp"
#include "troupe/metrics.hpp"

namespace troupe::graph::internal {

struct graph_files {
  std::string folder{};
  std::vector<fingerprint> buckets{};
};

/// The actor beside a graph's folder, which sends files to the shards that cannot see them. It keeps them
/// mapped, so a shard can come back even after the folder has gone.
class archive {
public:
  explicit archive(graph_files files) : files_{std::move(files)} {}

  /// Not in the constructor, whose failure could not be an `input_error`. After a restart, `read` calls this.
  void open();
  tensor<std::uint8_t> read(std::uint32_t bucket, section part);

private:
  graph_files files_;
  bucket_set buckets_;
};

constexpr std::size_t shard_of(std::uint32_t bucket, std::size_t shard_count) {
  return bucket % shard_count;
}

struct shard_spec {
  graph_files files{};
  std::size_t number = 0;
  std::size_t shard_count = 1;
};

/// How the other processes of a shard's node can map its files.
struct shard_site {
  std::string node{};
  std::string copy{};  ///< One file with all the shard's files. Empty if they are read in place.
};

/// Adds a shard's buckets to the set. If it throws `input_error`, the set is unchanged.
void map_shard(bucket_set& buckets, const shard_spec& spec, const std::string& copy);

class query_meter {
public:
  /// `shard` is a number, or `direct` for clients that read the files themselves.
  query_meter(const std::string& folder, const std::string& shard);
  answer run(const bucket_set& buckets, const items& asked, const query& what) const;

private:
  detail::series& queries_;
  detail::series& items_;
};

/// The actor that answers for some of a graph's buckets, several calls at a time. It has no state but the
/// mapped files, so a restart loses nothing.
class shard {
public:
  /// Starts opening the files on a separate thread, so that a caller that gives up cannot stop the opening.
  shard(shard_spec spec, handle<archive> source, bool wants_copy);
  ~shard() { is_ending_ = true; }

  /// Waits until the files are open. After a failure, the next call tries again.
  shard_site open();
  /// The items must all belong to this shard.
  answer ask(const items& asked, const query& what);

private:
  std::future<void> begin_opening();
  bool map_in_place();
  detail::descriptor fetch_copy() const;
  std::string copy_path() const;

  const shard_spec spec_;
  const handle<archive> source_;
  const bool wants_copy_;
  const query_meter meter_{spec_.files.folder, std::to_string(spec_.number)};
  std::atomic<bool> is_ending_ = false;
  detail::descriptor copy_;
  bucket_set buckets_;
  std::mutex mutex_;
  bool is_open_ = false;
  std::future<void> opening_;  ///< Last, so that its thread ends before the other members do.
};

}  // namespace troupe::graph::internal
