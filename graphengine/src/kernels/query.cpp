#include "kernels/query.hpp"

#include <fmt/core.h>

#include <numeric>

#include "base/values/bulk_copy.hpp"
#include "troupe/detail/datasets/dtypes.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

using detail::datasets::bytes_per_row;

constexpr std::array item_fields{&items::ids,      &items::times, &items::targets,  &items::types,
                                 &items::features, &items::draws, &items::positions};

template <class To, class From>
tensor<To> cast_to(const tensor<From>& numbers) {
  auto cast = tensor<To>::uninitialized(numbers.shape());
  std::copy(numbers.begin(), numbers.end(), cast.mutable_values().begin());
  return cast;
}

template <class T>
any_tensor narrowed(const tensor<T>& numbers) {
  constexpr std::size_t size_min = 64;
  if (numbers.size() < size_min) return numbers;
  const std::uint64_t bits = std::accumulate(numbers.begin(), numbers.end(), std::uint64_t{0}, std::bit_or{});
  if (bits <= UINT8_MAX) return cast_to<std::uint8_t>(numbers);
  return bits <= UINT32_MAX ? any_tensor{cast_to<std::uint32_t>(numbers)} : any_tensor{numbers};
}

template <class T>
tensor<T> widened_again(const any_tensor& numbers) {
  if (numbers.type() == dtype::uint8) return cast_to<T>(numbers.as<std::uint8_t>());
  return numbers.type() == dtype::uint32 ? cast_to<T>(numbers.as<std::uint32_t>()) : numbers.as<T>();
}

any_tensor with_rows(const any_tensor& model, std::uint64_t rows) {
  check_result_size(rows, bytes_per_row(model));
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
  const std::size_t size = bytes_per_row(whole);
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
  for (integers items::*const field : item_fields) some.*field = rows_at(this->*field, chosen);
  if (positions.size() > 0) return some;
  some.positions = integers::uninitialized({chosen.size()});
  std::ranges::copy(chosen, some.positions.mutable_values().begin());
  return some;
}

items items::slice(std::size_t first, std::size_t last) const {
  items some;
  for (integers items::*const field : item_fields) {
    if ((this->*field).size() > 0)
      some.*field = (this->*field).slice(static_cast<std::int64_t>(first), static_cast<std::int64_t>(last));
  }
  if (positions.size() > 0 || first == 0) return some;
  some.positions = integers::uninitialized({last - first});
  std::iota(some.positions.mutable_values().begin(), some.positions.mutable_values().end(), first);
  return some;
}

answer run(const bucket_set& buckets, const items& asked, const query& what) {
  return std::visit([&](const auto& each) { return run(buckets, asked, each); }, what);
}

answer merge(const std::vector<answer>& parts, const std::vector<std::vector<std::size_t>>& positions) {
  if (parts.size() == 1) return parts.front();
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

namespace troupe {

using namespace graph::internal;

std::vector<any_tensor> codec<items>::encode(const items& asked) {
  std::vector<any_tensor> fields;
  fields.reserve(item_fields.size());
  for (integers items::*const field : item_fields) fields.push_back(narrowed(asked.*field));
  return fields;
}

items codec<items>::decode(const std::vector<any_tensor>& fields) {
  items asked;
  for (std::size_t i = 0; i < item_fields.size(); ++i)
    asked.*item_fields.at(i) = widened_again<std::int64_t>(fields.at(i));
  return asked;
}

codec<answer>::encoded codec<answer>::encode(const answer& found) {
  return {found.columns, found.counts ? std::optional{narrowed(*found.counts)} : std::nullopt};
}

answer codec<answer>::decode(encoded found) {
  return {std::move(found.first),
          found.second ? std::optional{widened_again<std::uint64_t>(*found.second)} : std::nullopt};
}

}  // namespace troupe
