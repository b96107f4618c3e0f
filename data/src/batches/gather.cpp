#include "data/batches/gather.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <ranges>

#include "batches/tables.hpp"
#include "data/batches/unify.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/detail/datasets/mapper.hpp"
#include "troupe/detail/formats/type_names.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

using data::any_column;

any_tensor with_rows(const any_tensor& model, std::int64_t rows) {
  std::vector<std::int64_t> shape = model.shape();
  shape.front() = rows;
  return any_tensor::uninitialized(model.type(), std::move(shape));
}

/// Numbers without nulls are copied here, and all else by Arrow. With its kernels, `data_shuffle` is a
/// quarter slower.
std::optional<any_tensor> plain_numbers(const any_column& column) {
  const formats::array* level = &inside_of(column);
  for (; !level->may_have_nulls() && level->metadata.empty(); level = &level->children.front()) {
    if (!level->format.starts_with("+w:"))
      return dtype_in(*level) > dtype::boolean ? column.numbers() : std::nullopt;
  }
  return std::nullopt;
}

/// Wraps `numbers` as a column with the field names and flags of `like`.
any_column with_numbers(const any_column& like, const any_tensor& numbers) {
  any_column made{numbers};
  if (numbers.shape().size() == 1) return made;
  formats::array labelled = inside_of(made);
  const formats::array* model = &inside_of(like);
  for (formats::array* level = &labelled; !level->children.empty();) {
    level = &level->children.front();
    model = &model->children.front();
    std::tie(level->name, level->flags) = std::tie(model->name, model->flags);
  }
  return any_column{std::move(labelled)};
}

std::optional<any_column> join_numbers(std::span<const any_column> parts, std::int64_t rows) {
  std::vector<any_tensor> all;
  for (const any_column& part : parts) {
    std::optional<any_tensor> numbers = plain_numbers(part);
    if (!numbers) return std::nullopt;
    all.push_back(std::move(*numbers));
  }
  any_tensor joined = with_rows(all.front(), rows);
  std::byte* out = joined.mutable_bytes().data();
  for (const any_tensor& part : all) out = std::copy_n(part.bytes().data(), part.bytes().size(), out);
  return with_numbers(parts.front(), joined);
}

any_column join_values(std::span<const any_column> parts) {
  std::vector<zero_copy_value> all;
  std::vector<bool> is_null;
  for (const any_column& part : parts) {
    std::ranges::copy(inside_of(*part.whole_values()), std::back_inserter(all));
    for (std::int64_t row = 0; row < part.rows(); ++row) is_null.push_back(inside_of(part).is_null(row));
  }
  return {data::value_column{std::move(all)}, data::null_mask{is_null}};
}

any_column join(std::span<const any_column> parts) {
  if (parts.front().whole_values()) return join_values(parts);
  std::int64_t rows = 0;
  for (const any_column& part : parts) rows += part.rows();
  if (std::optional<any_column> numbers = join_numbers(parts, rows)) return std::move(*numbers);
  formats::table all;
  std::int64_t bytes = 0;
  for (const any_column& part : parts) {
    all.push_back(inside_of(part));
    bytes += part.bytes();
  }
  if (formats::array large = type_of(all.front());
      bytes > INT32_MAX && (large.format == "u" || large.format == "z" || large.format == "+l")) {
    large.format.back() = static_cast<char>(std::toupper(large.format.back()));
    for (formats::array& each : all) each = use_arrow().columns.cast(each, large);
  }
  return any_column{use_arrow().columns.concatenate(all)};
}

/// With a size that the compiler knows, copying a number is one move.
template <class Use>
void with_row_bytes(const any_tensor& rows, const Use& use) {
  switch (const std::size_t size = bytes_per_row(rows)) {
    case 0: return;
    case 1: return use(std::integral_constant<std::size_t, 1>{});
    case 4: return use(std::integral_constant<std::size_t, 4>{});
    case 8: return use(std::integral_constant<std::size_t, 8>{});
    default: return use(size);
  }
}

any_tensor take_numbers(const any_tensor& numbers, std::span<const row_index> positions) {
  any_tensor taken = with_rows(numbers, std::ssize(positions));
  with_row_bytes(numbers, [&](auto size) {
    const std::byte* const from = numbers.bytes().data();
    std::byte* out = taken.mutable_bytes().data();
    for (const row_index row : positions)
      std::memcpy(std::exchange(out, out + size), from + row * size, size);
  });
  return taken;
}

any_column take_values(const any_column& column, std::span<const row_index> positions) {
  const zero_copy_value none = encode_zero_copy(std::monostate{});
  std::vector<zero_copy_value> taken;
  std::vector<bool> is_null;
  for (const row_index row : positions) {
    taken.push_back(row == no_row ? none : inside_of(*column.whole_values())[row]);
    is_null.push_back(row == no_row || inside_of(column).is_null(row));
  }
  return {data::value_column{std::move(taken)}, data::null_mask{is_null}};
}

any_column take_by_arrow(const any_column& column, std::span<const row_index> positions,
                         const data::null_mask& missing) {
  const any_column borrowed =
      any_tensor{dtype::uint32, {positions.size()}, buffer{nullptr, std::as_bytes(positions)}};
  return any_column{use_arrow().columns.take(inside_of(column), inside_of(any_column{borrowed, missing}))};
}

/// `place(from, to)` permutes items. Normally the items are row indices, but a lone `int64` column is
/// permuted directly, which saves a random-access pass through memory.
template <class Place>
data::batch rearranged(const data::batch& rows, const Place& place) {
  const row_index count = indexable(rows.rows());
  const auto numbers =
      rows.columns().size() == 1 ? plain_numbers(rows.columns().front().values) : std::nullopt;
  if (numbers && numbers->type() == dtype::int64 && numbers->shape().size() == 1) {
    auto moved = tensor<std::int64_t>::uninitialized({count});
    place(numbers->as<std::int64_t>().values(), moved.mutable_values());
    return {{rows.columns().front().name, moved}};
  }
  std::vector<row_index> order(count);
  place(std::ranges::iota_view<row_index, row_index>{0, count}, std::span{order});
  return take(rows, order);
}

}  // namespace

row_index indexable(std::int64_t rows) {
  if (rows < no_row) return static_cast<row_index>(rows);
  throw input_error{fmt::format("a block of {} rows is too large to reorder: repartition it", rows)};
}

data::batch without_tags(const data::batch& rows) {
  std::vector<data::named_column> columns = rows.columns();
  std::erase_if(columns, [](const data::named_column& each) { return each.name == tag_column; });
  return data::batch(std::move(columns));
}

data::batch concatenate(std::vector<data::batch> parts) {
  if (std::ranges::all_of(parts, [](const data::batch& part) { return part.rows() == 0; })) {
    const auto known =
        std::ranges::find_if(parts, [](const data::batch& part) { return !part.columns().empty(); });
    return known == parts.end() ? data::batch{} : *known;
  }
  std::erase_if(parts, [](const data::batch& part) { return part.rows() == 0; });
  if (parts.size() == 1) return std::move(parts.front());
  unify(parts);

  std::vector<data::named_column> joined = parts.front().columns();
  std::vector<any_column> pieces(parts.size());
  for (std::size_t column = 0; column < joined.size(); ++column) {
    for (std::size_t part = 0; part < parts.size(); ++part)
      pieces[part] = parts[part].columns()[column].values;
    joined[column].values = join(pieces);
  }
  return data::batch(std::move(joined));
}

data::batch beside(const data::batch& left, const data::batch& right) {
  std::vector<data::named_column> columns = left.columns();
  for (const auto& [stem, values] : right.columns()) {
    std::string name = stem;
    for (int number = 1; std::ranges::count(columns, name, &data::named_column::name) > 0; ++number)
      name = fmt::format("{}_{}", stem, number);
    columns.push_back({std::move(name), values});
  }
  return data::batch(std::move(columns));
}

any_column take(const any_column& column, std::span<const row_index> positions) {
  if (positions.empty()) return column.slice(0, 0);
  if (column.whole_values()) return take_values(column, positions);
  const std::optional<any_tensor> numbers = plain_numbers(column);
  return numbers ? with_numbers(column, take_numbers(*numbers, positions))
                 : take_by_arrow(column, positions, {});
}

any_column take_or_null(const any_column& column, std::span<const row_index> positions) {
  if (column.whole_values() || std::ranges::find(positions, no_row) == positions.end())
    return take(column, positions);
  if (column.rows() == 0)
    return any_column{use_arrow().columns.nulls(inside_of(column), std::ssize(positions))};
  std::vector<bool> is_missing(positions.size());
  for (std::size_t i = 0; i < positions.size(); ++i) is_missing[i] = positions[i] == no_row;
  return take_by_arrow(column, positions, data::null_mask{is_missing});
}

data::batch take(const data::batch& rows, std::span<const row_index> positions) {
  std::vector<data::named_column> columns = rows.columns();
  for (data::named_column& column : columns) column.values = take(column.values, positions);
  return data::batch(std::move(columns));
}

data::batch rows_where(const data::batch& rows, const std::vector<bool>& is_kept) {
  std::vector<row_index> kept;
  for (row_index row = 0, end = indexable(rows.rows()); row < end; ++row) {
    if (is_kept[row]) kept.push_back(row);
  }
  return take(rows, kept);
}

formats::array compacted(const formats::array& column) {
  constexpr std::int64_t entries_kept = 1024;
  if (column.length == 0) return column;
  if (formats::layout_of(column.format).what == formats::layout::kind::other) {
    std::vector<row_index> all(indexable(column.length));
    std::iota(all.begin(), all.end(), 0);
    return named(inside_of(take(any_column{column}, all)), column.name);
  }
  if (column.dictionary.empty() || (column.flags & formats::ordered_flag) != 0 ||
      column.dictionary.front().length <= std::max(entries_kept, 2 * column.length))
    return column;
  return use_arrow().columns.cast(column, type_of(column));
}

data::batch compacted(const data::batch& rows) {
  std::vector<data::named_column> columns = rows.columns();
  for (auto& [name, values] : columns) {
    if (!inside_of(values).dictionary.empty()) values = any_column{compacted(inside_of(values))};
  }
  return data::batch(std::move(columns));
}

data::batch shuffled(const data::batch& rows, random_stream draws) {
  return rearranged(rows, [&](const auto from, const auto to) {
    random_stream own = draws;  // In a register, where no store to `to` can alias it.
    for (row_index row = 0; row < to.size(); ++row) {
      auto& other = to[own.below(row + 1)];
      to[row] = other;
      other = from[row];
    }
  });
}

std::vector<data::batch> partitioned(const data::batch& rows, std::span<const std::uint8_t> part_of_row,
                                     std::size_t parts) {
  std::array<row_index, 257> next{};
  for (const std::uint8_t part : part_of_row) ++next[part + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  const data::batch grouped = rearranged(rows, [&](const auto from, const auto to) {
    for (row_index row = 0; const std::uint8_t part : part_of_row) to[next[part]++] = from[row++];
  });
  std::vector<data::batch> cut;
  for (std::size_t part = 0; part < parts; ++part)
    cut.push_back(grouped.slice(part == 0 ? 0 : next[part - 1], next[part]));
  return cut;
}

}  // namespace troupe::detail::datasets
