#include "convert/spill.hpp"

#include <fstream>
#include <utility>

#include "format/file.hpp"
#include "format/layout.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t pending_bytes_max = std::size_t{256} << 10;

void append_record(std::string& bytes, const record& item) {
  [&](const auto&... fields) { (append_raw(bytes, fields), ...); }(item.source, item.target, item.type,
                                                                   item.weight, item.file, item.line);
  append_sized(bytes, item.features);
}

record take_record(std::string_view& bytes) {
  return {.source = take_raw<std::int64_t>(bytes),
          .target = take_raw<std::int64_t>(bytes),
          .type = take_raw<std::int32_t>(bytes),
          .weight = take_raw<float>(bytes),
          .file = take_raw<std::uint64_t>(bytes),
          .line = take_raw<std::uint64_t>(bytes),
          .features = take_sized(bytes)};
}

}  // namespace

spill::spill(std::filesystem::path scratch, std::size_t bucket_count)
    : scratch_{std::move(scratch)}, piles_(bucket_count) {}

void spill::add(const record& item) {
  const std::size_t bucket = bucket_of(item.source, piles_.size());
  pile& into = piles_[bucket];
  append_record(into.pending, item);
  ++into.records;
  if (into.pending.size() < pending_bytes_max) return;

  std::ofstream out{file_of(bucket), std::ios::binary | std::ios::app};
  if (!out.write(into.pending.data(), std::ssize(into.pending)).flush()) throw_errno(file_of(bucket));
  into.bytes_on_disk += into.pending.size();
  into.pending.clear();
}

std::vector<record> spill::take(std::size_t bucket) {
  const pile from = std::exchange(piles_[bucket], {});
  taken_.clear();
  taken_.reserve(from.bytes_on_disk + from.pending.size());
  if (from.bytes_on_disk > 0) {
    taken_.resize(from.bytes_on_disk);
    std::ifstream in{file_of(bucket), std::ios::binary};
    if (!in.read(taken_.data(), std::ssize(taken_))) throw_errno(file_of(bucket));
    remove(file_of(bucket));
  }
  taken_ += from.pending;

  std::vector<record> records;
  records.reserve(from.records);
  for (std::string_view rest = taken_; !rest.empty();) records.push_back(take_record(rest));
  return records;
}

}  // namespace troupe::graph::internal
