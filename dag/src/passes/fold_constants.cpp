// A pure call whose arguments are all constant becomes a constant. The pass only marks the calls, which run
// at the first execution, so that optimising and drawing need no cluster.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "binding/work.hpp"
#include "binding/written_call.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace troupe::detail::dag {
namespace {

std::vector<bool> find_constants(destination goal, const graph& whole, near_misses& missed) {
  std::vector<bool> is_constant(whole.vertices.size());
  std::vector<bool> needs_input(whole.vertices.size());
  const std::vector<bool> is_ordered = find_ordered(whole);
  for (std::size_t index = 0; index < whole.vertices.size(); ++index) {
    const vertex& next = whole.vertices[index];
    const auto has_input_in = [&](const std::vector<bool>& flags, bool wanted) {
      return std::ranges::any_of(next.inputs, [&](const edge& input) { return flags[input.from] == wanted; });
    };
    // A folded result serves all executions, and what the cache gives may depend on the inputs of one.
    const bool is_looked_up =
        is_cached(next) || (next.kind == vertex_kind::constant && work_of(next).is_from_cache);
    needs_input[index] = next.kind == vertex_kind::input || is_looked_up || has_input_in(needs_input, true);
    is_constant[index] = !is_looked_up && (next.kind == vertex_kind::constant ||
                                           (is_pure(next) && !has_input_in(is_constant, false)));
    if (is_constant[index] && is_ordered[index]) {
      is_constant[index] = false;
      missed.push_back(not_done("folded", next, is_ordered_reason));
    } else if (is_constant[index] && goal == destination::compiled && needs_lasting_resources(next)) {
      is_constant[index] = false;
      missed.push_back(not_done("folded", next, "needs a resource that the plan's hosts may hold"));
    } else if (is_call(next.kind) && !is_constant[index] && !needs_input[index]) {
      missed.push_back(
          not_done("folded", next, is_pure(next) ? "reads a node that cannot be folded" : impurity_of(next)));
    }
  }
  return is_constant;
}

/// Maps each folded call to the call whose constant replaces it: itself, if an unfolded vertex reads it.
std::vector<std::optional<vertex_index>> find_successors(const graph& whole,
                                                         const std::vector<bool>& is_constant) {
  const std::vector<std::vector<vertex_index>> readers = readers_in(whole);
  std::vector<std::optional<vertex_index>> successors(readers.size());
  for (auto index = static_cast<vertex_index>(successors.size()); index-- > 0;) {
    if (!is_constant[index] || whole.vertices[index].kind == vertex_kind::constant) continue;
    const bool is_inner =
        index != whole.root && !readers[index].empty() &&
        std::ranges::all_of(readers[index], [&](vertex_index each) { return is_constant[each]; });
    successors[index] = is_inner ? successors[readers[index].front()] : index;
  }
  return successors;
}

std::string detail_for(const std::vector<origin>& origins) {
  std::vector<std::string> functions(origins.size());
  std::ranges::transform(origins, functions.begin(), &origin::function);
  return fmt::format("{}\ncomputed once", written_sequence(functions));
}

}  // namespace

std::optional<graph> fold_constants(destination goal, const graph& before, near_misses& missed) {
  if (goal == destination::returned) return std::nullopt;
  const std::vector<bool> is_constant = find_constants(goal, before, missed);
  const std::vector<std::optional<vertex_index>> successors = find_successors(before, is_constant);
  if (std::ranges::none_of(successors, [](const auto& successor) { return successor.has_value(); }))
    return std::nullopt;

  rewriter folded{before};
  for (vertex_index index = 0; index < successors.size(); ++index) {
    if (is_constant[index]) folded.keep(index);
  }
  const auto calls = std::make_shared<const graph>(std::move(folded.after()));

  rewriter out{before};
  std::unordered_map<vertex_index, vertex> constants;
  for (vertex_index index = 0; index < successors.size(); ++index) {
    const std::optional<vertex_index>& successor = successors[index];
    if (!successor) {
      out.keep(index);
      continue;
    }
    const vertex& call = before.vertices[index];
    vertex& made = constants[*successor];
    inherit_origins(made, call);
    if (*successor != index) continue;
    made.kind = vertex_kind::constant;
    made.name = call.name;
    made.source = call.source;
    made.detail = detail_for(made.origins);
    set_work(made, {.folded_calls = calls, .folded_call = folded.moved(index)});
    out.replace(index, std::move(made));
  }
  return std::move(out).finish();
}

}  // namespace troupe::detail::dag
