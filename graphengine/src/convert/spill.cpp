#include "convert/spill.hpp"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "format/file.hpp"
#include "troupe/detail/buffer.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t buckets_max = 16'384;
constexpr std::size_t pending_bytes_max = std::size_t{128} << 10;
constexpr std::size_t implied_slots = std::size_t{1} << 20;
/// The memory that a record takes to read, sort and lay out, not counting two copies of its features.
constexpr std::uint64_t build_bytes_per_record = 128;

}  // namespace

void spill::writer::append(const record& item) {
  const std::size_t bucket = bucket_of(item.source, pending_.size());
  std::string& bytes = pending_[bucket];
  append_record(bytes, item);
  if (bytes.size() >= pending_bytes_max * buckets_min / std::min<std::size_t>(pending_.size(), 1024))
    into_.append(bucket, bytes);
}

void spill::writer::add(const record& item, std::optional<std::int32_t> reverse_type) {
  const bool is_reversed = into_.is_undirected_ && !item.is_node() && item.kind == record::basis::given;
  const int count = is_reversed ? 2 : 1;
  records_ += count;
  build_bytes_ += count * (build_bytes_per_record + 2 * item.features.size());
  if (!are_times_dates_) greatest_time_ = std::max(greatest_time_, item.time.created);
  append(item);
  if (is_reversed)
    append(
        {item.target, item.source, reverse_type.value_or(item.type), item.weight, item.features, item.time});
}

void spill::writer::note_times(bool are_dates) {
  are_times_dates_ = are_dates;
  into_.has_times_ = true;
  if (are_dates) into_.has_dates_ = true;
}

void spill::writer::imply(std::int64_t id, std::string_view name, origin from, std::int32_t type) {
  // The mark includes the name, so that two names with the same id both pass and the clash is detected.
  const std::uint64_t mark =
      (static_cast<std::uint64_t>(id) ^ (name.empty() ? 0 : std::hash<std::string_view>{}(name))) + 1;
  const std::atomic_ref slot{into_.implied_[hash_of(id) % implied_slots]};
  if (slot.load(std::memory_order_relaxed) == mark) return;
  slot.store(mark, std::memory_order_relaxed);
  implied_bytes_ += 2 * (build_bytes_per_record + name.size());  // The node may need a row, too.
  name_.clear();
  append_feature(name_, {{name_feature, feature_kind::string}, name});
  append({.source = id, .type = type, .features = name_, .from = from, .kind = record::basis::implied});
}

void spill::writer::prefetch_implied(std::int64_t id) const {
  prefetch<3>(&into_.implied_[hash_of(id) % implied_slots]);
}

void spill::writer::flush() {
  for (std::size_t bucket = 0; bucket < pending_.size(); ++bucket) into_.append(bucket, pending_[bucket]);
  into_.build_bytes_ += std::exchange(build_bytes_, 0);
  into_.implied_bytes_ += std::exchange(implied_bytes_, 0);
  into_.records_ += std::exchange(records_, 0);
  for (std::int64_t known = into_.greatest_time_; known < greatest_time_;)
    into_.greatest_time_.compare_exchange_weak(known, greatest_time_);
}

spill::spill(std::filesystem::path scratch, bool is_undirected, std::size_t buckets)
    : scratch_{std::move(scratch)},
      is_undirected_{is_undirected},
      implied_{std::make_unique<std::uint64_t[]>(implied_slots)} {
  make_buffers(buckets);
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
