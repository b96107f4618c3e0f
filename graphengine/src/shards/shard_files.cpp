#include "shards/shard_files.hpp"

#include <algorithm>

#include "troupe/detail/buffer.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

file_place place_in_folder(const shard_layout& layout, std::size_t layer, std::uint32_t bucket) {
  return {std::filesystem::path{layout.folder} / bucket_file_name(bucket, layout.layers[layer].generation)};
}

}  // namespace

std::vector<copied_file> files_in_copy(const shard_layout& layout, std::size_t server, std::size_t layer) {
  const std::vector<fingerprint>& all = layout.layers[layer].buckets;
  std::vector<copied_file> files;
  std::uint64_t offset = 0;
  for (std::uint32_t bucket = 0; bucket < all.size(); ++bucket) {
    if (std::ranges::count(layout.servers[server], shard_of(bucket, layout.shard_count)) == 0) continue;
    files.push_back({bucket, {offset, all[bucket].size}});
    offset += detail::round_up(all[bucket].size, copy_piece_bytes);
  }
  return files;
}

void map_shards(bucket_set& buckets, const shard_layout& layout, std::size_t server,
                const std::vector<std::string>& copies) {
  std::vector<std::vector<copied_file>> files;
  for (std::size_t layer = 0; layer < layout.layers.size(); ++layer)
    files.push_back(files_in_copy(layout, server, layer));
  buckets.resize(layout.layers.front().buckets.size());
  std::vector<std::pair<std::uint32_t, std::unique_ptr<const bucket>>> own;
  for (std::size_t at = 0; at < files.front().size(); ++at) {
    const std::uint32_t number = files.front()[at].bucket;
    if (buckets[number]) continue;
    own.emplace_back(number, open_bucket(layout.layers, number, [&](std::size_t layer) {
                       file_place place = place_in_folder(layout, layer, number);
                       if (!copies.empty()) place.copy = {copies[layer], files[layer][at].part};
                       return place;
                     }));
  }
  for (auto& [number, opened] : own) buckets[number] = std::move(opened);
}

bool is_copy_of(const std::string& copy, const shard_layout& layout, std::size_t server,
                std::size_t layer) try {
  return std::ranges::all_of(files_in_copy(layout, server, layer), [&](const copied_file& each) {
    file_place place = place_in_folder(layout, layer, each.bucket);
    place.copy = {copy, each.part};
    return each.part.size == 0 || mapped_file{place}.identity() == layout.layers[layer].buckets[each.bucket];
  });
} catch (const input_error&) {
  return false;
}

}  // namespace troupe::graph::internal
