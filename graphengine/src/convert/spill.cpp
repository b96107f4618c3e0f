#include "convert/spill.hpp"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "format/file.hpp"
#include "troupe/detail/buffer.hpp"
#include "troupe/detail/formats/text_file.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t buckets_min = 64;
constexpr std::size_t buckets_max = 16'384;
constexpr std::size_t pending_bytes_max = std::size_t{128} << 10;
constexpr std::size_t implied_slots = std::size_t{1} << 20;
/// The memory that a record takes to read, sort and lay out, not counting two copies of its features.
constexpr std::uint64_t build_bytes_per_record = 128;

struct [[gnu::packed]] spilled_head {
  std::int64_t source;
  std::int64_t target;
  std::int32_t type;
  float weight;
  std::uint32_t feature_bytes : 31;
  bool has_time : 1;
};

}  // namespace

std::string origin::to_string(const std::vector<std::string>& files) const {
  return offset == no_line ? files[file] : detail::location(files[file], offset);
}

record take_record(std::string_view& bytes) {
  const auto head = take_raw<spilled_head>(bytes);
  record item{head.source, head.target, head.type, head.weight, bytes.substr(0, head.feature_bytes)};
  bytes.remove_prefix(head.feature_bytes);
  if (head.has_time) item.time = take_raw<lifetime>(bytes);
  if (item.is_node()) item.from = take_raw<origin>(bytes);
  return item;
}

void spill::writer::append(const record& item) {
  const std::size_t bucket = bucket_of(item.source, pending_.size());
  std::string& bytes = pending_[bucket];
  const bool has_time = !item.is_node() && item.time != lifetime{};
  append_raw(bytes, spilled_head{item.source, item.target, item.type, item.weight,
                                 static_cast<std::uint32_t>(item.features.size()), has_time});
  if (!item.features.empty()) bytes += item.features;
  if (has_time) append_raw(bytes, item.time);
  if (item.is_node()) append_raw(bytes, item.from);
  if (bytes.size() >= pending_bytes_max) into_.append(bucket, bytes);
}

void spill::writer::add(const record& item) {
  const bool is_reversed = into_.is_undirected_ && !item.is_node();
  build_bytes_ += (is_reversed ? 2 : 1) * (build_bytes_per_record + 2 * item.features.size());
  append(item);
  if (is_reversed) append({item.target, item.source, item.type, item.weight, item.features, item.time});
}

void spill::writer::imply(std::int64_t id, std::string_view name, origin from) {
  // The mark includes the name, so that two names with the same id both pass and the clash is detected.
  const std::uint64_t mark =
      (static_cast<std::uint64_t>(id) ^ (name.empty() ? 0 : std::hash<std::string_view>{}(name))) + 1;
  const std::atomic_ref slot{into_.implied_[hash_of(id) % implied_slots]};
  if (slot.load(std::memory_order_relaxed) == mark) return;
  slot.store(mark, std::memory_order_relaxed);
  implied_bytes_ += 2 * (build_bytes_per_record + name.size());  // The node may need a row, too.
  name_.clear();
  append_feature(name_, {{name_feature, feature_kind::string}, name});
  append({.source = id, .type = record::implied, .features = name_, .from = from});
}

void spill::writer::flush() {
  for (std::size_t bucket = 0; bucket < pending_.size(); ++bucket) into_.append(bucket, pending_[bucket]);
  into_.build_bytes_ += std::exchange(build_bytes_, 0);
  into_.implied_bytes_ += std::exchange(implied_bytes_, 0);
}

spill::spill(std::filesystem::path scratch, bool is_undirected)
    : scratch_{std::move(scratch)},
      is_undirected_{is_undirected},
      implied_{std::make_unique<std::uint64_t[]>(implied_slots)} {
  make_buffers(buckets_min);
}

void spill::make_buffers(std::size_t count) {
  buffers_ = std::deque<bucket_buffer>(count);
  for (std::size_t bucket = 0; bucket < count; ++bucket)
    buffers_[bucket].file = scratch_ / (std::to_string(bucket) + "-of-" + std::to_string(count));
}

void spill::append(std::size_t bucket, std::string& bytes) {
  bucket_buffer& into = buffers_[bucket];
  const std::scoped_lock lock{into.mutex};
  if (into.pending.size() + bytes.size() < pending_bytes_max * buckets_min / buffers_.size()) {
    into.pending += bytes;
  } else {
    const detail::descriptor file = open_path(into.file, O_WRONLY | O_CREAT);
    write_at(file, into.bytes_on_disk, detail::bytes_of(bytes), into.file);
    into.bytes_on_disk += bytes.size();
  }
  bytes.clear();
}

void spill::divide(std::uint64_t wanted_bytes) {
  const std::size_t count =
      std::min<std::size_t>(std::bit_ceil(build_bytes_ / wanted_bytes + 1), buckets_max);
  if (count <= buffers_.size()) return;
  const std::deque<bucket_buffer> large = std::move(buffers_);
  make_buffers(count);
  for (const bucket_buffer& each : large) {
    // An old bucket maps to only a few of the new buckets, so few of the writer's buffers fill.
    writer out{*this};
    const detail::mapping on_disk = each.bytes_on_disk == 0 ? detail::mapping{}
                                                            : detail::mapping{open_path(each.file, O_RDONLY),
                                                                              detail::mapping::access::read};
    for (std::string_view rest :
         {std::string_view{reinterpret_cast<const char*>(on_disk.bytes().data()), each.bytes_on_disk},
          std::string_view{each.pending}}) {
      while (!rest.empty()) out.append(take_record(rest));
    }
    out.flush();
    remove(each.file);
  }
}

std::uint64_t spill::largest_build_bytes() const {
  std::uint64_t total = 0;
  std::uint64_t largest = 0;
  for (const bucket_buffer& each : buffers_) {
    total += each.bytes_on_disk + each.pending.size();
    largest = std::max(largest, each.bytes_on_disk + each.pending.size());
  }
  return total == 0
             ? 0
             : std::max<std::uint64_t>(largest, __uint128_t{build_bytes_ + implied_bytes_} * largest / total);
}

std::string spill::take(std::size_t bucket) {
  bucket_buffer& from = buffers_[bucket];
  std::string bytes;
  bytes.reserve(from.bytes_on_disk + from.pending.size());
  bytes.resize(from.bytes_on_disk);
  if (!bytes.empty() && !std::ifstream{from.file, std::ios::binary}.read(bytes.data(), std::ssize(bytes)))
    throw_errno(from.file);
  remove(from.file);
  bytes += std::exchange(from.pending, {});
  return bytes;
}

}  // namespace troupe::graph::internal
