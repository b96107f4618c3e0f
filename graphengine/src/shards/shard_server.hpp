#pragma once

#include <atomic>
#include <future>
#include <map>
#include <mutex>

#include "kernels/query.hpp"
#include "shards/shard_files.hpp"
#include "shards/version_watch.hpp"
#include "troupe/handle.hpp"
#include "troupe/metrics.hpp"

namespace troupe::graph::internal {

class query_meter {
public:
  /// `shard` is a number, or `direct` for clients that read the files themselves.
  query_meter(const std::string& folder, const std::string& shard);
  void count(const items& asked) const;

private:
  detail::series& queries_;
  detail::series& items_;
};

/// The actor that answers for some shards, several calls at a time. It has no state but the mapped files, so
/// a restart loses nothing.
class shard_server {
public:
  /// Starts opening the files on a separate thread, so that a caller that gives up cannot stop the opening.
  /// `source` is the first server of a graph that has no name. `earlier` may have copies of the same layers.
  shard_server(shard_layout layout, std::size_t number, handle<shard_server> source, shard_site earlier);
  ~shard_server() { is_ending_ = true; }

  /// For the first server: maps every file, so that a shard can come back even after the folder has gone.
  /// Not in the constructor, whose failure could not be an `input_error`.
  void keep_all_files();
  /// Waits until the shards' files are open. After a failure, the next call tries again.
  shard_site open();
  /// The items must all belong to the shard. One of many parts takes only one thread.
  answer ask(std::size_t shard, const items& asked, const query& what, bool is_part);
  /// Throws `object_lost_error` if this server does not have the file now.
  tensor<std::uint8_t> read(std::size_t layer, std::uint32_t bucket, section part);

  // For a served graph.
  /// Throws `object_lost_error` if it cannot tell.
  version_state known_state();
  bool is_needed() { return watch_->check(); }
  void keep_for_snapshot() { watch_->keep_for_snapshot(); }

  using exported =
      methods<&shard_server::keep_all_files, &shard_server::open, &shard_server::ask, &shard_server::read,
              &shard_server::known_state, &shard_server::is_needed, &shard_server::keep_for_snapshot>;

private:
  std::future<void> begin_opening();
  bool map_in_place();
  detail::descriptor copy_of(std::size_t layer);
  bool copy_from_folder(std::size_t layer, const copied_file& file, const detail::descriptor& copy);
  void fetch_file(std::size_t layer, const copied_file& file, const detail::descriptor& copy);
  std::vector<std::string> copy_paths() const;
  void look_after_itself();

  const shard_layout layout_;
  const std::size_t number_;
  const handle<shard_server> source_;
  const shard_site earlier_;
  std::map<std::size_t, query_meter> meters_;
  std::atomic<bool> is_ending_ = false;
  bool is_recorded_ = false;

  std::mutex all_files_mutex_;
  bucket_set all_files_;

  std::vector<detail::descriptor> copies_;
  bucket_set buckets_;
  std::mutex mutex_;
  std::atomic<bool> is_open_ = false;
  // Last, so that their threads end before the other members do.
  std::future<void> opening_;
  std::optional<version_watch> watch_;
};

}  // namespace troupe::graph::internal
