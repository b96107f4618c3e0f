#include "kernels/query.hpp"

#include <fmt/core.h>

#include <numeric>

#include "base/values/bulk_copy.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

std::size_t row_bytes(const any_tensor& rows) {
  return std::accumulate(rows.shape().begin() + 1, rows.shape().end(), size_of(rows.type()),
                         std::multiplies{});
}

any_tensor with_rows(const any_tensor& model, std::uint64_t rows) {
  check_result_size(rows, row_bytes(model));
  std::vector<std::int64_t> shape = model.shape();
  shape.front() = static_cast<std::int64_t>(rows);
  return any_tensor::uninitialized(model.type(), std::move(shape));
}

integers rows_at(const integers& all, std::span<const std::size_t> chosen) {
  if (all.size() == 0) return all;
  auto some = with_rows(all, chosen.size()).as<std::int64_t>();
  const std::size_t width = all.size() / all.shape().front();
  std::int64_t* out = some.mutable_values().data();
  for (const std::size_t row : chosen) {
    for (std::size_t i = 0; i < width; ++i) *out++ = all[row * width + i];
  }
  return some;
}

/// `column_of(part)` has the rows of that part's items. The rows of item `i` go to `start_of(i)`.
template <class Column, class Start>
any_tensor interleaved(const std::vector<std::vector<std::size_t>>& positions, std::size_t count,
                       const Column& column_of, const Start& start_of) {
  any_tensor whole = with_rows(column_of(0), start_of(count));
  const std::size_t size = row_bytes(whole);
  std::byte* const out = whole.mutable_bytes().data();
  for (std::size_t part = 0; part < positions.size(); ++part) {
    const std::byte* in = column_of(part).bytes().data();
    const detail::part_copier copier{whole.bytes().size()};
    for (const std::size_t item : positions[part]) {
      const std::size_t bytes = (start_of(item + 1) - start_of(item)) * size;
      copier.copy(out + start_of(item) * size, {std::exchange(in, in + bytes), bytes});
    }
  }
  return whole;
}

}  // namespace

items items::select(std::span<const std::size_t> chosen) const {
  items some;
  for (integers items::*const field :
       {&items::ids, &items::times, &items::targets, &items::types, &items::features, &items::draws})
    some.*field = rows_at(this->*field, chosen);
  some.positions = numbers_of(chosen, [&](std::size_t item, std::size_t) { return position(item); });
  return some;
}

answer run(const bucket_set& buckets, const items& asked, const query& what) {
  return std::visit([&](const auto& each) { return run(buckets, asked, each); }, what);
}

answer merge(const std::vector<answer>& parts, const std::vector<std::vector<std::size_t>>& positions) {
  std::size_t count = 0;
  for (const auto& each : positions) count += each.size();
  answer whole;
  std::vector<std::uint64_t> starts;
  if (parts.front().counts) {
    const auto counts_of = [&](std::size_t part) -> const any_tensor& { return *parts[part].counts; };
    whole.counts = interleaved(positions, count, counts_of, std::identity{}).as<std::uint64_t>();
    starts = starts_of(*whole.counts);
  }
  for (std::size_t column = 0; column < parts.front().columns.size(); ++column) {
    whole.columns.push_back(interleaved(
        positions, count, [&](std::size_t part) -> const any_tensor& { return parts[part].columns[column]; },
        [&](std::size_t item) { return starts.empty() ? item : starts[item]; }));
  }
  return whole;
}

std::vector<std::uint64_t> starts_of(const tensor<std::uint64_t>& counts) {
  std::vector<std::uint64_t> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

void check_result_size(std::uint64_t count, std::uint64_t each_bytes) {
  constexpr std::uint64_t bytes_max = std::uint64_t{4} << 30;
  if (each_bytes > 0 && count > bytes_max / each_bytes) {
    throw input_error{
        fmt::format("the result would be larger than {} GiB; ask for less at a time", bytes_max >> 30)};
  }
}

void refuse_reading(std::string_view which, const feature_info& stored, feature_kind kind, dtype type) {
  throw input_error{fmt::format("{} is {}, so it cannot be read as {} {}", which, to_string(stored),
                                kind == feature_kind::sparse ? "sparse" : "dense", name_of(type))};
}

}  // namespace troupe::graph::internal
