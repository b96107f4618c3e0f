#include "batches/gather.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <ranges>

#include "batches/dtypes.hpp"
#include "batches/unify.hpp"
#include "troupe/detail/datasets/mapper.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

using data::any_column;
using offsets = tensor<std::int64_t>;

any_tensor with_rows(const any_tensor& model, std::int64_t rows) {
  std::vector<std::int64_t> shape = model.shape();
  shape.front() = rows;
  return any_tensor::uninitialized(model.type(), std::move(shape));
}

template <class Values>
offsets join_offsets(std::span<const any_column> parts, std::int64_t rows) {
  auto joined = offsets::uninitialized({rows + 1});
  std::int64_t* last = joined.mutable_values().data();
  *last = 0;
  for (const any_column& part : parts) {
    const std::span<const std::int64_t> own = std::get<Values>(part.values()).offsets().values();
    const std::int64_t shift = *last - own.front();
    for (const std::int64_t end : own.subspan(1)) *++last = end + shift;
  }
  return joined;
}

any_column join(std::span<const any_column> parts);

data::column_values join_values(const any_tensor& model, std::span<const any_column> parts,
                                std::int64_t rows) {
  any_tensor joined = with_rows(model, rows);
  std::byte* out = joined.mutable_bytes().data();
  for (const any_column& part : parts) {
    const auto bytes = numbers_in(part).bytes();
    out = std::copy_n(bytes.data(), bytes.size(), out);
  }
  return joined;
}

data::column_values join_values(const data::text_column&, std::span<const any_column> parts,
                                std::int64_t rows) {
  offsets ends = join_offsets<data::text_column>(parts, rows);
  buffer bytes = buffer::allocate(ends[rows]);
  std::byte* out = bytes.writable().data();
  for (const any_column& part : parts) {
    const auto& text = std::get<data::text_column>(part.values());
    out = std::copy(inside_of(text).data() + text.offsets()[0],
                    inside_of(text).data() + text.offsets()[text.size()], out);
  }
  return data::text_column{std::move(ends), std::move(bytes)};
}

data::column_values join_values(const data::list_column&, std::span<const any_column> parts,
                                std::int64_t rows) {
  std::vector<any_column> items;
  for (const any_column& part : parts)
    items.push_back(std::get<data::list_column>(part.values()).used_items());
  return data::list_column{join_offsets<data::list_column>(parts, rows), join(items)};
}

data::column_values join_values(const data::value_column&, std::span<const any_column> parts, std::int64_t) {
  std::vector<loose_value> all;
  for (const any_column& part : parts)
    std::ranges::copy(inside_of(std::get<data::value_column>(part.values())), std::back_inserter(all));
  return data::value_column{std::move(all)};
}

any_column join(std::span<const any_column> parts) {
  std::int64_t rows = 0;
  for (const any_column& part : parts) rows += part.rows();
  std::vector<bool> is_null;
  if (std::ranges::any_of(parts, &data::null_mask::may_have_any, &any_column::nulls)) {
    for (const any_column& part : parts) {
      for (std::int64_t row = 0, end = part.rows(); row < end; ++row) is_null.push_back(part.nulls()[row]);
    }
  }
  return {std::visit([&](const auto& model) { return join_values(model, parts, rows); }, parts[0].values()),
          data::null_mask{is_null}};
}

/// With a size that the compiler knows, copying a number is one move.
template <class Use>
void with_row_bytes(const any_tensor& rows, const Use& use) {
  switch (const std::size_t size = elements_per_row(rows) * size_of(rows.type())) {
    case 0: return;
    case 1: return use(std::integral_constant<std::size_t, 1>{});
    case 4: return use(std::integral_constant<std::size_t, 4>{});
    case 8: return use(std::integral_constant<std::size_t, 8>{});
    default: return use(size);
  }
}

offsets take_offsets(const offsets& all, std::span<const row_index> positions) {
  auto taken = offsets::uninitialized({positions.size() + 1});
  std::int64_t* last = taken.mutable_values().data();
  *last = 0;
  for (const row_index row : positions) {
    last[1] = last[0] + all[row + 1] - all[row];
    ++last;
  }
  return taken;
}

data::column_values take_values(const any_tensor& numbers, std::span<const row_index> positions) {
  any_tensor taken = with_rows(numbers, std::ssize(positions));
  with_row_bytes(numbers, [&](auto size) {
    const std::byte* const from = numbers.bytes().data();
    std::byte* out = taken.mutable_bytes().data();
    for (const row_index row : positions)
      std::memcpy(std::exchange(out, out + size), from + row * size, size);
  });
  return taken;
}

data::column_values take_values(const data::text_column& text, std::span<const row_index> positions) {
  offsets ends = take_offsets(text.offsets(), positions);
  buffer bytes = buffer::allocate(ends[positions.size()]);
  char* out = reinterpret_cast<char*>(bytes.writable().data());
  for (const row_index row : positions) out = std::copy_n(text[row].data(), text[row].size(), out);
  return data::text_column{std::move(ends), std::move(bytes)};
}

data::column_values take_values(const data::list_column& lists, std::span<const row_index> positions) {
  offsets ends = take_offsets(lists.offsets(), positions);
  const any_column used = lists.used_items();
  indexable(used.rows());
  std::vector<row_index> items(ends[positions.size()]);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    std::iota(items.begin() + ends[i], items.begin() + ends[i + 1],
              lists.offsets()[positions[i]] - lists.offsets()[0]);
  }
  return data::list_column{std::move(ends), take(used, items)};
}

data::column_values take_values(const data::value_column& whole, std::span<const row_index> positions) {
  std::vector<loose_value> taken;
  for (const row_index row : positions) taken.push_back(inside_of(whole)[row]);
  return data::value_column{std::move(taken)};
}

/// `place(from, to)` moves items to their new places. They are the rows' positions, unless a row is one
/// word, such as an id: moving that itself saves a pass at random through memory.
template <class Place>
data::batch rearranged(const data::batch& rows, const Place& place) {
  const row_index count = indexable(rows.rows());
  const any_column* only = rows.columns().size() == 1 ? &rows.columns().front().values : nullptr;
  const auto* numbers =
      only && !only->nulls().may_have_any() ? std::get_if<any_tensor>(&only->values()) : nullptr;
  if (numbers && numbers->type() == dtype::int64 && numbers->shape().size() == 1) {
    auto moved = tensor<std::int64_t>::uninitialized({count});
    place(numbers->as<std::int64_t>().values(), moved.mutable_values());
    return {{rows.columns().front().name, std::move(moved)}};
  }
  std::vector<row_index> order(count);
  place(std::ranges::iota_view<row_index, row_index>{0, count}, std::span{order});
  return take(rows, order);
}

}  // namespace

row_index indexable(std::int64_t rows) {
  if (std::in_range<row_index>(rows)) return static_cast<row_index>(rows);
  throw input_error{fmt::format("a block of {} rows is too large to reorder: repartition it", rows)};
}

void require_same_columns(const data::batch& first, const data::batch& next) {
  const auto alike = [](const data::named_column& a, const data::named_column& b) {
    return a.name == b.name && a.values.type() == b.values.type();
  };
  if (std::ranges::equal(first.columns(), next.columns(), alike)) return;
  throw input_error{
      fmt::format("the blocks of a dataset, and so both sides of a union, must have the same columns, but {} "
                  "is followed by {}",
                  without_tags(first).schema(), without_tags(next).schema())};
}

data::batch without_tags(const data::batch& rows) {
  std::vector<data::named_column> columns = rows.columns();
  if (!columns.empty() && columns.back().name == tag_column) columns.pop_back();
  return data::batch(std::move(columns));
}

data::batch concatenate(std::vector<data::batch> parts) {
  if (parts.size() > 1) std::erase_if(parts, [](const data::batch& part) { return part.rows() == 0; });
  if (parts.size() <= 1) return parts.empty() ? data::batch{} : std::move(parts.front());
  unify(parts);
  for (const data::batch& part : parts) require_same_columns(parts.front(), part);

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
  std::vector<bool> is_null;
  if (column.nulls().may_have_any()) {
    for (const row_index row : positions) is_null.push_back(column.nulls()[row]);
  }
  return {std::visit([&](const auto& values) { return take_values(values, positions); }, column.values()),
          data::null_mask{is_null}};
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
