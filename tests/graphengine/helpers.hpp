#pragma once

#include <catch2/catch.hpp>
#include <cmath>
#include <map>
#include <vector>

#include "support/helpers.hpp"
#include "troupe/graph.hpp"

namespace troupe::test {

/// A graph's text, converted in a folder of its own.
struct converted {
  explicit converted(std::string_view text, const graph::convert_options& options = {})
      : summary{graph::convert(scratch.write("graph.csv", text), path, options)} {}

  scratch_folder scratch;
  std::filesystem::path path = scratch / "graph";
  graph::summary summary;
};

template <class T>
std::vector<T> list(const tensor<T>& values) {
  return {values.begin(), values.end()};
}

using ids = std::vector<std::int64_t>;
using floats = std::vector<float>;

/// Pearson's chi-squared test at a significance of 1 in 10,000. Outcomes without a chance must not appear.
template <class Outcome = std::int64_t>
void check_distribution(const std::vector<Outcome>& draws, const std::map<Outcome, double>& chances) {
  std::map<Outcome, double> seen;
  for (const Outcome& id : draws) ++seen[id];
  double statistic = 0;
  for (const auto& [id, chance] : chances) {
    const double expected = chance * static_cast<double>(draws.size());
    statistic += std::pow(seen[id] - expected, 2) / expected;
  }
  CHECK(seen.size() == chances.size());
  // Wilson and Hilferty's approximation of the quantile.
  const double freedom = std::max(1.0, static_cast<double>(chances.size()) - 1);
  const double spread = 2 / (9 * freedom);
  CHECK(statistic < freedom * std::pow(1 - spread + 3.72 * std::sqrt(spread), 3));
}

/// The tensor's rows.
inline std::vector<ids> rows_in(const tensor<std::int64_t>& matrix) {
  std::vector<ids> rows;
  for (std::int64_t row = 0; row < matrix.shape()[0]; ++row)
    rows.emplace_back(matrix.begin() + row * matrix.shape()[1],
                      matrix.begin() + (row + 1) * matrix.shape()[1]);
  return rows;
}

}  // namespace troupe::test
