#include "troupe/continuation.hpp"

#include <fmt/core.h>

#include "binding/bound.hpp"
#include "execution/lowering.hpp"
#include "passes/settings.hpp"

namespace troupe::detail::dag {
namespace {

/// The usual turn of a loop, for which the passes would take longer than the call and change nothing.
bool is_lone_call(const bound& root) {
  const auto is_small = [](const argument& each) { return each.constant.size <= inline_bytes_max; };
  return root.kind == vertex_kind::task && root.links.empty() && !is_ordered(root) && !has_user_passes() &&
         !is_cached(*root.payload) && std::ranges::all_of(root.payload->what.arguments, is_small);
}

returned_graph lone_call(const bound& root) {
  returned_graph made;
  step& only =
      made.steps.emplace_back(step{root.payload->what, {}, function_of(root.payload->what.function).name});
  only.what.site = call_site{root.source};
  return made;
}

returned_graph whole_graph(const bound& root) {
  if (root.kind == vertex_kind::outputs || inputs_of(root))
    throw input_error{fmt::format("a task cannot return {}: a continuation has one result, and no inputs",
                                  root.name().text)};
  const history stages =
      run_dag_passes(flatten(root), passes_for({}, destination::returned), std::span<const argument>{});
  actor_starter actors{sharing::shared};
  lowered made = lower(*stages.last(), 0, actors, uses_cache(stages));
  return {std::move(made.steps.steps), made.fixed_outputs.front(),
          made.steps.outputs.empty() ? 0 : made.steps.outputs.front()};
}

}  // namespace

value any_continuation::returned_by(const invocation& call) const {
  if (root) return continue_with(call, is_lone_call(*root) ? lone_call(*root) : whole_graph(*root));
  return awaited ? continue_with(call, {.result = awaited}) : result;
}

}  // namespace troupe::detail::dag
