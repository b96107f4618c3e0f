#include "convert/columns.hpp"

#include <algorithm>

#include "troupe/detail/buffer.hpp"

namespace troupe::graph::internal {

std::vector<column<owned>> column_builder::finish(feature_widths& widths) const {
  std::vector<column<owned>> columns;
  columns.reserve(entries_.size());
  for (const auto& [form, entries] : entries_) columns.push_back(pack(form, entries, widths));
  return columns;
}

/// Counts elements, or the entries of a sparse value.
static std::size_t width_of(const feature_form& form, std::string_view bytes) {
  if (form.kind == feature_kind::sparse) return sparse_value::in(bytes, size_of(form.type)).value().entries;
  if (!form.versioned) return bytes.size() / size_of(form.type);
  const versioned_value versions{bytes};
  std::size_t longest = 0;
  for (std::size_t i = 0; i < versions.size(); ++i) longest = std::max(longest, versions[i].size());
  return longest / size_of(form.type);
}

column<owned> column_builder::pack(const feature_form& form, const std::vector<entry>& entries,
                                   feature_widths& widths) {
  std::size_t total = 0;
  std::size_t longest = 0;
  std::size_t width = 0;
  auto of_type = widths.end();
  for (const entry& each : entries) {
    if (of_type == widths.end() || of_type->first.first != each.type)
      of_type = widths.try_emplace({each.type, form}).first;
    of_type->second = std::max(of_type->second, static_cast<std::int64_t>(width_of(form, each.bytes)));
    width = std::max<std::size_t>(width, of_type->second);
    total += each.bytes.size();
    longest = std::max(longest, each.bytes.size());
  }
  const bool consecutive = entries.back().item - entries.front().item == entries.size() - 1;
  const bool one_size = total == longest * entries.size();

  column<owned> packed{.feature = {form.id, form.kind, form.type, form.dimensions,
                                   static_cast<std::int64_t>(width), form.versioned},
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
