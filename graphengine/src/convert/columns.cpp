#include "convert/columns.hpp"

#include <algorithm>

#include "troupe/detail/buffer.hpp"

namespace troupe::graph::internal {

std::vector<column<owned>> column_builder::finish() const {
  std::vector<column<owned>> columns;
  columns.reserve(entries_.size());
  for (const auto& [form, entries] : entries_) columns.push_back(pack(form, entries));
  return columns;
}

column<owned> column_builder::pack(const feature_form& form, const std::vector<entry>& entries) {
  std::size_t total = 0;
  std::size_t longest = 0;
  for (const entry& each : entries) {
    total += each.bytes.size();
    longest = std::max(longest, each.bytes.size());
  }
  const bool consecutive = entries.back().item - entries.front().item == entries.size() - 1;
  const bool one_size = total == longest * entries.size();
  const auto width = longest / (size_of(form.type) + form.dimensions * sizeof(std::int64_t));

  column<owned> packed{
      .feature = {form.id, form.kind, form.type, form.dimensions, static_cast<std::int64_t>(width)},
      .count = static_cast<std::uint32_t>(entries.size()),
      .first_item = entries.front().item};
  packed.values.reserve(total);
  if (!one_size) packed.offsets.push_back(0);
  for (const entry& each : entries) {
    const auto bytes = detail::bytes_of(each.bytes);
    packed.values.insert(packed.values.end(), bytes.begin(), bytes.end());
    if (!consecutive) packed.items.push_back(each.item);
    if (!one_size) packed.offsets.push_back(packed.values.size());
  }
  return packed;
}

}  // namespace troupe::graph::internal
