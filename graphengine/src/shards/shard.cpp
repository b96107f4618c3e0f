#include "shards/shard.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <deque>

#include "core/events/series.hpp"
#include "troupe/cluster.hpp"

namespace troupe::graph::internal {
namespace {

/// One huge page, so that a copy can be mapped in huge pages.
constexpr std::uint64_t piece_bytes = std::uint64_t{2} << 20;
constexpr std::size_t pieces_in_flight = 4;
constexpr std::chrono::minutes piece_wait_limit{2};
/// With this limit per bucket, a graph of up to about 256 MiB is checked whole when it is loaded.
constexpr std::uint64_t bytes_checked_at_once = std::uint64_t{4} << 20;

/// Calls `visit(bucket, section)` with the place of each of a shard's files in its copy.
template <class Visit>
void for_each_file(const shard_spec& spec, const Visit& visit) {
  std::uint64_t offset = 0;
  for (std::uint32_t number = 0; number < spec.files.buckets.size(); ++number) {
    if (shard_of(number, spec.shard_count) != spec.number) continue;
    visit(number, section{offset, spec.files.buckets[number].size});
    offset += detail::round_up(spec.files.buckets[number].size, piece_bytes);
  }
}

}  // namespace

void archive::open() {
  if (buckets_.empty()) buckets_ = open_buckets(files_.folder, files_.buckets, bytes_checked_at_once);
}

tensor<std::uint8_t> archive::read(std::uint32_t bucket, section part) {
  open();
  const auto bytes = buckets_.at(bucket)->file().bytes().subspan(part.offset, part.size);
  return tensor<std::uint8_t>::from({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
}

void map_shard(bucket_set& buckets, const shard_spec& spec, const std::string& copy) {
  std::vector<std::pair<std::uint32_t, std::unique_ptr<const bucket>>> own;
  for_each_file(spec, [&](std::uint32_t number, section part) {
    file_place place{std::filesystem::path{spec.files.folder} / bucket_file_name(number)};
    if (!copy.empty()) place.copy = {copy, part};
    own.emplace_back(number, std::make_unique<bucket>(place, spec.files.buckets[number]));
  });
  buckets.resize(spec.files.buckets.size());
  for (auto& [number, opened] : own) buckets[number] = std::move(opened);
}

query_meter::query_meter(const std::string& folder, const std::string& shard)
    : queries_{detail::own_counter("troupe_graph_queries", "Queries of graphs",
                                   {{"graph", folder}, {"shard", shard}})},
      items_{detail::own_counter("troupe_graph_items", "Nodes, edges and draws that were asked for",
                                 {{"graph", folder}, {"shard", shard}})} {}

answer query_meter::run(const bucket_set& buckets, const items& asked, const query& what) const {
  detail::update(queries_, 1);
  detail::update(items_, static_cast<double>(asked.size()));
  return internal::run(buckets, asked, what);
}

shard::shard(shard_spec spec, handle<archive> source, bool wants_copy)
    : spec_{std::move(spec)},
      source_{std::move(source)},
      wants_copy_{wants_copy},
      opening_{begin_opening()} {}

std::future<void> shard::begin_opening() {
  return std::async(std::launch::async, [this] {
    if (!wants_copy_ && map_in_place()) return;
    copy_ = fetch_copy();
    map_shard(buckets_, spec_, copy_path());
  });
}

shard_site shard::open() {
  const std::scoped_lock lock{mutex_};
  if (!is_open_) (opening_.valid() ? std::move(opening_) : begin_opening()).get();
  is_open_ = true;
  return {this_node(), copy_path()};
}

answer shard::ask(const items& asked, const query& what) {
  open();
  return meter_.run(buckets_, asked, what);
}

bool shard::map_in_place() {
  try {
    map_shard(buckets_, spec_, {});
    return true;
  } catch (const input_error&) {
    return false;  // This node has no such folder, or another graph in it.
  }
}

// The copy has no name, so nothing is left of it however the shard ends.
detail::descriptor shard::fetch_copy() const {
  const std::string variable = detail::environment_variable("TMPDIR");
  const std::filesystem::path folder = variable.empty() ? "/var/tmp" : variable;
  detail::descriptor copy = open_path(folder, O_TMPFILE | O_RDWR);
  std::deque<std::pair<std::uint64_t, ref<tensor<std::uint8_t>>>> pieces;
  const auto write_until = [&](std::size_t left) {
    for (; pieces.size() > left; pieces.pop_front())
      write_at(copy, pieces.front().first, pieces.front().second.get(piece_wait_limit).bytes(), folder);
  };
  for_each_file(spec_, [&](std::uint32_t number, section file) {
    for (std::uint64_t at = 0; at < file.size; at += piece_bytes) {
      if (is_ending_) throw cancelled_error{"the shard has ended"};
      const section piece{at, std::min(piece_bytes, file.size - at)};
      pieces.emplace_back(file.offset + at,
                          source_.method<&archive::read>({.max_retries = 2}).remote(number, piece));
      write_until(pieces_in_flight);
    }
  });
  write_until(0);
  return copy;
}

std::string shard::copy_path() const {
  return copy_ ? fmt::format("/proc/{}/fd/{}", ::getpid(), copy_.get()) : "";
}

}  // namespace troupe::graph::internal
