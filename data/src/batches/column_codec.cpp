#include "data/batches/gather.hpp"
#include "troupe/data/column.hpp"
#include "troupe/errors.hpp"

namespace troupe {
namespace {

using detail::datasets::array_level;
using detail::formats::array;

void append_levels(std::vector<array_level>& levels, const array& given) {
  const array column = detail::datasets::compacted(given);
  array_level& level =
      levels.emplace_back(array_level{column.format,
                                      column.name,
                                      column.metadata,
                                      {column.flags, column.length, column.offset,
                                       std::ssize(column.children), std::ssize(column.dictionary)}});
  for (const detail::buffer& bytes : column.buffers)
    level.buffers.emplace_back(dtype::uint8, extents{bytes.size()}, bytes);
  for (const array& child : column.children) append_levels(levels, child);
  for (const array& entries : column.dictionary) append_levels(levels, trimmed(entries));
}

array take_levels(std::span<array_level>& levels) {
  if (levels.empty() || levels.front().format.empty() || levels.front().buffers.empty())
    throw input_error{"damaged encoding: a column is incomplete"};
  array_level& level = std::exchange(levels, levels.subspan(1)).front();
  const auto [flags, length, offset, children, dictionaries] = level.numbers;
  array column{
      std::move(level.format), std::move(level.name), std::move(level.metadata), flags, length, offset};
  for (const any_tensor& bytes : level.buffers) column.buffers.push_back(detail::inside_of(bytes));
  while (std::ssize(column.children) < children) column.children.push_back(take_levels(levels));
  if (dictionaries > 0) column.dictionary.push_back(take_levels(levels));
  return column;
}

}  // namespace

std::vector<array_level> codec<array>::encode(const array& column) {
  std::vector<array_level> levels;
  append_levels(levels, trimmed(column));
  return levels;
}

array codec<array>::decode(std::vector<array_level> levels) {
  std::span unread{levels};
  return take_levels(unread);
}

auto codec<data::any_column>::encode(const data::any_column& column) -> encoded {
  const data::value_column* const whole = column.whole_values();
  return {detail::inside_of(column), whole ? std::optional{detail::inside_of(*whole)} : std::nullopt};
}

data::any_column codec<data::any_column>::decode(encoded column) {
  if (!column.second) return data::any_column{std::move(column.first)};
  return {data::value_column{std::move(*column.second)}, data::null_mask{column.first}};
}

}  // namespace troupe
