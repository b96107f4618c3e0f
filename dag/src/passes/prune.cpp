// Removes what the other passes left without a reader, unless running it has an effect.

#include <algorithm>

#include "binding/work.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace troupe::detail::dag {

std::optional<graph> prune(const graph& before, near_misses& missed) {
  std::vector<bool> is_needed(before.vertices.size());
  is_needed[before.root] = true;
  for (std::size_t index = is_needed.size(); index-- > 0;) {
    const vertex& next = before.vertices[index];
    if (!is_needed[index] && is_call(next.kind) && !is_pure(next)) {
      missed.push_back(not_done("pruned", next, "has no reader, but " + std::string{impurity_of(next)}));
      is_needed[index] = true;
    }
    if (!is_needed[index]) continue;
    for (const edge& input : next.inputs) is_needed[input.from] = true;
  }
  if (std::ranges::count(is_needed, false) == 0) return std::nullopt;

  rewriter out{before};
  for (vertex_index index = 0; index < is_needed.size(); ++index) {
    if (is_needed[index]) out.keep(index);
  }
  return std::move(out).finish();
}

}  // namespace troupe::detail::dag
