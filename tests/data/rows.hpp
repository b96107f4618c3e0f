#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "troupe/actors.hpp"
#include "troupe/data.hpp"

namespace troupe::test {

using numbers = std::vector<std::int64_t>;

inline numbers up_to(std::int64_t count) {
  numbers all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

inline numbers ids_of(const data::batch_stream& batches) {
  numbers ids;
  for (const data::batch& rows : batches) {
    for (const std::int64_t id : rows.column<std::int64_t>("id")) ids.push_back(id);
  }
  return ids;
}

inline numbers ids_in(const data::readable& rows) {
  return ids_of(rows.iter_batches());
}

inline std::vector<numbers> epochs_of(const data::readable& pipe) {
  std::vector<numbers> epochs;
  for (const auto& epoch : pipe.iter_epochs()) epochs.push_back(ids_of(epoch.iter_batches()));
  return epochs;
}

inline numbers sorted(numbers ids) {
  std::ranges::sort(ids);
  return ids;
}

inline data::batch whole(const data::planned_rows& rows) {
  return rows.take(INT64_MAX);
}

template <class T>
std::vector<T> cells(const data::batch& rows, const std::string& column) {
  return data::rows_of<T>(rows.select({column}));
}

using strings = std::vector<std::string>;
template <class T>
using nullable = std::vector<std::optional<T>>;

inline numbers sizes_of(const data::batch_stream& batches) {
  numbers sizes;
  for (const data::batch& rows : batches) sizes.push_back(rows.rows());
  return sizes;
}

std::string printed(const auto& item) {
  std::ostringstream out;
  out << item;
  return out.str();
}

/// Counts the rows that maps see, wherever they run.
class counts {
public:
  std::int64_t add(std::int64_t rows) { return total_ += rows; }

private:
  std::int64_t total_ = 0;
};

inline data::batch counted(const data::batch& rows, const handle<counts>& seen) {
  seen.method<&counts::add>().remote(rows.rows()).get();
  return rows;
}

inline std::int64_t total_of(const handle<counts>& seen) {
  return seen.method<&counts::add>().remote(0).get();
}

/// Drops the multiples of 3, so that no plan can know the sizes of its blocks.
inline data::batch without_thirds(const data::batch& rows) {
  numbers kept;
  for (const std::int64_t id : rows.column<std::int64_t>("id")) {
    if (id % 3 != 0) kept.push_back(id);
  }
  return {{"id", tensor<std::int64_t>::from(kept)}};
}

}  // namespace troupe::test
