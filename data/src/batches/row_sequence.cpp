#include "batches/row_sequence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "troupe/detail/invariant.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

/// Adjacent rows of one part.
struct row_run {
  std::size_t part;
  std::size_t first;
  std::size_t rows;
};

/// Where a row lies: a run whose length the compiler knows, so that copying a number is one move.
struct single_row {
  std::size_t part;
  std::size_t first;
  static constexpr std::size_t rows = 1;
};

template <class Run, class RowBytes>
void copy_runs(std::span<const std::byte* const> parts, std::span<const Run> runs, RowBytes row_bytes,
               std::byte* out) {
  for (const Run& run : runs) {
    std::memcpy(out, parts[run.part] + run.first * row_bytes, run.rows * row_bytes);
    out += run.rows * row_bytes;
  }
}

template <class Run>
any_tensor gather_numbers(std::span<const data::batch> parts, std::size_t column, std::span<const Run> runs,
                          std::int64_t rows) {
  std::vector<const std::byte*> sources;
  for (const data::batch& part : parts) {
    sources.push_back(std::get<any_tensor>(part.columns()[column].values).bytes().data());
  }
  const auto& model = std::get<any_tensor>(parts.front().columns()[column].values);
  std::vector<std::int64_t> shape = model.shape();
  shape.front() = rows;
  any_tensor gathered = any_tensor::uninitialized(model.type(), std::move(shape));

  std::byte* const out = gathered.mutable_bytes().data();
  switch (const std::size_t row_bytes = gathered.bytes().size() / rows) {
    case 0: break;
    case 4: copy_runs(sources, runs, std::integral_constant<std::size_t, 4>{}, out); break;
    case 8: copy_runs(sources, runs, std::integral_constant<std::size_t, 8>{}, out); break;
    default: copy_runs(sources, runs, row_bytes, out);
  }
  return gathered;
}

template <class Run>
data::text_column gather_text(std::span<const data::batch> parts, std::size_t column,
                              std::span<const Run> runs) {
  data::text_column::builder gathered;
  for (const Run& run : runs) {
    const auto& source = std::get<data::text_column>(parts[run.part].columns()[column].values);
    for (std::size_t row = 0; row < run.rows; ++row) gathered.push_back(source[run.first + row]);
  }
  return std::move(gathered).finish();
}

template <class Run>
data::batch gather(std::span<const data::batch> parts, std::span<const Run> runs, std::int64_t rows) {
  std::vector<data::named_column> columns = parts.front().columns();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (std::holds_alternative<any_tensor>(columns[i].values)) {
      columns[i].values = gather_numbers(parts, i, runs, rows);
    } else {
      columns[i].values = gather_text(parts, i, runs);
    }
  }
  return data::batch(std::move(columns));
}

bool same_kind(const data::named_column& a, const data::named_column& b) {
  if (a.name != b.name || a.values.index() != b.values.index()) return false;
  const auto* left = std::get_if<any_tensor>(&a.values);
  const auto* right = std::get_if<any_tensor>(&b.values);
  return !left || (left->type() == right->type() && std::ranges::equal(std::span{left->shape()}.subspan(1),
                                                                       std::span{right->shape()}.subspan(1)));
}

}  // namespace

void row_sequence::push_back(data::batch part) {
  if (part.rows() == 0) return;
  if (!parts_.empty() && !std::ranges::equal(parts_.front().columns(), part.columns(), same_kind)) {
    throw input_error{
        fmt::format("the blocks of a dataset must have the same columns, but {} is followed by {}",
                    parts_.front().schema(), part.schema())};
  }
  starts_.push_back(rows() + part.rows());
  parts_.push_back(std::move(part));
}

std::size_t row_sequence::part_of(std::int64_t position) const {
  // A binary search without branches, which shuffled positions would mispredict half the time.
  std::size_t part = 0;
  for (std::size_t candidates = parts_.size(); candidates > 1; candidates -= candidates / 2) {
    part += starts_[part + candidates / 2] <= position ? candidates / 2 : 0;
  }
  return part;
}

data::batch row_sequence::slice(std::int64_t first, std::int64_t last) const {
  invariant(0 <= first && first <= last && last <= rows(), "a slice lies within its sequence");
  if (first == last) return {};
  std::size_t part = part_of(first);
  if (last <= starts_[part + 1]) return parts_[part].slice(first - starts_[part], last - starts_[part]);

  std::vector<row_run> runs;
  for (std::int64_t row = first; row < last; row = starts_[++part]) {
    runs.push_back({part, static_cast<std::size_t>(row - starts_[part]),
                    static_cast<std::size_t>(std::min(last, starts_[part + 1]) - row)});
  }
  return gather<row_run>(parts_, runs, last - first);
}

data::batch row_sequence::take(std::span<const std::int64_t> positions) const {
  if (positions.empty()) return {};
  std::vector<single_row> places;
  places.reserve(positions.size());
  for (const std::int64_t position : positions) {
    invariant(0 <= position && position < rows(), "a taken row lies within its sequence");
    const std::size_t part = part_of(position);
    places.push_back({part, static_cast<std::size_t>(position - starts_[part])});
  }
  return gather<single_row>(parts_, places, std::ssize(positions));
}

}  // namespace troupe::detail::datasets
