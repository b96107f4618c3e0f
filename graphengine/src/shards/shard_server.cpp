#include "shards/shard_server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <deque>

#include "base/fork.hpp"
#include "core/events/series.hpp"
#include "graphengine/shards/loaded_record.hpp"
#include "parallel.hpp"
#include "troupe/actor.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t pieces_in_flight = 4;
constexpr std::chrono::minutes piece_wait_limit{2};
/// With this limit per file, the edges of a graph of up to about 256 MiB are all checked when it is loaded.
constexpr std::uint64_t bytes_checked_at_once = std::uint64_t{4} << 20;

std::filesystem::path folder_for_copies() {
  const std::string variable = detail::environment_variable("TMPDIR");
  return variable.empty() ? "/var/tmp" : variable;
}

}  // namespace

query_meter::query_meter(const std::string& folder, const std::string& shard)
    : queries_{detail::own_counter("troupe_graph_queries", "Queries of graphs",
                                   {{"graph", folder}, {"shard", shard}})},
      items_{detail::own_counter("troupe_graph_items", "Nodes, edges and draws that were asked for",
                                 {{"graph", folder}, {"shard", shard}})} {}

void query_meter::count(const items& asked) const {
  if (detail::is_forked()) return;
  detail::update(queries_, 1);
  detail::update(items_, static_cast<double>(asked.size()));
}

shard_server::shard_server(shard_layout layout, std::size_t number, handle<shard_server> source,
                           shard_site earlier)
    : layout_{std::move(layout)},
      number_{number},
      source_{std::move(source)},
      earlier_{std::move(earlier)},
      opening_{begin_opening()} {
  for (const std::size_t shard : layout_.servers[number_])
    meters_.try_emplace(shard, layout_.folder, std::to_string(shard));
  if (layout_.name.empty()) return;
  watch_.emplace(
      layout_, [this] { look_after_itself(); },
      [this] { kill(find_actor<shard_server>(server_name(layout_, number_), served_name_space)); });
}

// Nobody else looks after a server that has come back on another node.
void shard_server::look_after_itself() {
  if (!is_recorded_) {
    const std::string id =
        detail::id_of(detail::look_up_actor(server_name(layout_, number_), served_name_space).held);
    loaded_record made{.folder = layout_.folder};
    made.shards.resize(layout_.shard_count);
    for (const std::size_t shard : layout_.servers[number_]) made.shards[shard] = {id};
    detail::record_once(loaded_key_prefix + id, detail::encode(made, detail::large_values::on_heap));
    is_recorded_ = true;
  }
  const std::unique_lock lock{mutex_, std::try_to_lock};
  if (!lock || is_open_) return;
  if (!opening_.valid()) opening_ = begin_opening();
  if (opening_.wait_for(std::chrono::seconds{0}) == std::future_status::ready) opening_.get();
}

version_state shard_server::known_state() try { return watch_->known_state(); } catch (const timeout_error&) {
  throw object_lost_error{"it has restarted, and the head is away"};
}

void shard_server::keep_all_files() {
  const std::scoped_lock lock{all_files_mutex_};
  if (!all_files_.empty()) return;
  bucket_set all = open_buckets(layout_.folder, layout_.layers);
  for (const std::unique_ptr<const bucket>& newest : all) {
    for (const bucket* layer = newest.get(); layer; layer = layer->below())
      layer->check_structure(bytes_checked_at_once);
  }
  all_files_ = std::move(all);
}

tensor<std::uint8_t> shard_server::read(std::size_t layer, std::uint32_t number, section part) {
  const bucket* found = is_open_ ? buckets_.at(number).get() : nullptr;
  try {
    if (!found && number_ == 0) keep_all_files();
    if (!found && number_ == 0) found = all_files_.at(number).get();
  } catch (const input_error& cause) {
    throw object_lost_error{cause.what()};
  }
  while (found && found->file().identity() != layout_.layers.at(layer).buckets[number])
    found = found->below();
  if (!found)
    throw object_lost_error{fmt::format("another replica of {} does not have its files yet", layout_.folder)};
  const auto bytes = found->file().bytes().subspan(part.offset, part.size);
  return tensor<std::uint8_t>::from({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

std::future<void> shard_server::begin_opening() {
  return std::async(std::launch::async, [this] {
    if (!layout_.ships && map_in_place()) {
      copies_.clear();
    } else {
      // Layers that an earlier attempt has fetched are kept.
      while (copies_.size() < layout_.layers.size()) copies_.push_back(copy_of(copies_.size()));
      map_shards(buckets_, layout_, number_, copy_paths());
    }
    is_open_ = true;
  });
}

shard_site shard_server::open() {
  const std::scoped_lock lock{mutex_};
  if (!is_open_) (opening_.valid() ? std::move(opening_) : begin_opening()).get();
  return {this_node(), copy_paths()};
}

answer shard_server::ask(std::size_t shard, const items& asked, const query& what, bool is_part) {
  // Queries that waited here would leave no thread for the servers that fetch files from this one.
  if (!is_open_ && watch_) throw object_lost_error{"it has restarted, and does not have its files yet"};
  if (!is_open_) open();
  meters_.at(shard).count(asked);
  const serial_scope scope{is_part};
  return run(buckets_, asked, what);
}

bool shard_server::map_in_place() {
  try {
    map_shards(buckets_, layout_, number_, {});
    return true;
  } catch (const input_error&) {
    return false;  // This node has no such folder, or another graph in it.
  }
}

// A copy has no name, so nothing is left of it however the server ends.
detail::descriptor shard_server::copy_of(std::size_t layer) {
  if (earlier_.node == this_node() && layer < earlier_.copies.size()) {
    detail::descriptor kept{::open(earlier_.copies[layer].c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (kept && is_copy_of(fmt::format("/proc/self/fd/{}", kept.get()), layout_, number_, layer)) return kept;
  }
  detail::descriptor copy = open_path(folder_for_copies(), O_TMPFILE | O_RDWR);
  for (const copied_file& each : files_in_copy(layout_, number_, layer)) fetch_file(layer, each, copy);
  return copy;
}

bool shard_server::copy_from_folder(std::size_t layer, const copied_file& file,
                                    const detail::descriptor& copy) try {
  for (std::uint64_t at = 0; at < file.part.size; at += copy_piece_bytes) {
    const section piece{at, std::min(copy_piece_bytes, file.part.size - at)};
    write_at(copy, file.part.offset + at, read(layer, file.bucket, piece).bytes(), folder_for_copies());
  }
  return true;
} catch (const object_lost_error&) {
  return false;
}

void shard_server::fetch_file(std::size_t layer, const copied_file& file, const detail::descriptor& copy) {
  const auto fetch_from = [&](const auto& read) {
    std::deque<std::pair<std::uint64_t, ref<tensor<std::uint8_t>>>> pieces;
    const auto write_until = [&](std::size_t left) {
      for (; pieces.size() > left; pieces.pop_front())
        write_at(copy, pieces.front().first, pieces.front().second.get(piece_wait_limit).bytes(),
                 folder_for_copies());
    };
    for (std::uint64_t at = 0; at < file.part.size; at += copy_piece_bytes) {
      if (is_ending_) throw cancelled_error{"the shard has ended"};
      const section piece{at, std::min(copy_piece_bytes, file.part.size - at)};
      pieces.emplace_back(file.part.offset + at, read.remote(layer, file.bucket, piece));
      write_until(pieces_in_flight);
    }
    write_until(0);
  };
  if (file.part.size == 0) return;
  if (number_ == 0 && !source_ && copy_from_folder(layer, file, copy)) return;
  if (source_) return fetch_from(source_.method<&shard_server::read>({.max_retries = 2}));
  std::vector<std::size_t> sources = replicas_of(layout_, shard_of(file.bucket, layout_.shard_count));
  sources.insert(sources.begin(), 0);
  std::string reason = number_ == 0 ? "the folder is gone" : "";
  for (const std::size_t source : sources) {
    if (source == number_) continue;
    try {
      return fetch_from(find_actor<shard_server>(server_name(layout_, source), served_name_space)
                            .method<&shard_server::read>());
    } catch (const cancelled_error&) {
      throw;
    } catch (const error& cause) {
      if (reason.empty()) reason = cause.what();
    }
  }
  throw object_lost_error{
      fmt::format("no other replica could give the files of {}: {}", layout_.folder, reason)};
}

std::vector<std::string> shard_server::copy_paths() const {
  std::vector<std::string> paths;
  paths.reserve(copies_.size());
  for (const detail::descriptor& each : copies_)
    paths.push_back(fmt::format("/proc/{}/fd/{}", ::getpid(), each.get()));
  return paths;
}

}  // namespace troupe::graph::internal
