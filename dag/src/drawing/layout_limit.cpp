#include "drawing/layout_limit.hpp"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace troupe::detail::dag {
namespace {

std::size_t rows_crossed(const graph& drawn, const std::vector<std::int64_t>& rows) {
  std::size_t crossed = 0;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    for (const edge& input : drawn.vertices[index].inputs) crossed += rows[index] - rows[input.from];
  }
  return crossed;
}

}  // namespace

std::size_t layout_size(const graph& drawn) {
  // Graphviz picks rows that keep edges short, so the better of the two extremes is a fair estimate.
  const std::size_t count = drawn.vertices.size();
  std::vector<std::int64_t> highest(count);
  for (std::size_t index = 0; index < count; ++index) {
    for (const edge& input : drawn.vertices[index].inputs) {
      highest[index] = std::max(highest[index], highest[input.from] + 1);
    }
  }
  std::vector<std::int64_t> lowest(count);
  for (std::size_t index = count; index-- > 0;) {
    for (const edge& input : drawn.vertices[index].inputs) {
      lowest[input.from] = std::min(lowest[input.from], lowest[index] - 1);
    }
  }
  return count + std::min(rows_crossed(drawn, highest), rows_crossed(drawn, lowest));
}

}  // namespace troupe::detail::dag
