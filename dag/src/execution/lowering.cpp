#include "execution/lowering.hpp"

#include <utility>

#include "execution/work.hpp"

namespace troupe::detail::dag {
namespace {

class lowering {
public:
  explicit lowering(std::size_t input_count) : routine_{.inputs = static_cast<std::uint32_t>(input_count)} {}

  void add(const vertex& next) { places_.push_back(place_of(next)); }

  lowered finish() && {
    const place& root = places_.back();
    if (!root.actor) routine_.outputs = {root.slot};
    return {std::move(routine_), root.actor};
  }

private:
  /// Where a vertex's value is: an actor is known now, and anything else fills a slot in each execution.
  struct place {
    std::uint32_t slot = 0;
    object actor{};
  };

  place place_of(const vertex& next) {
    if (next.kind == vertex_kind::input) return {};
    if (next.kind == vertex_kind::item) return {.slot = next.inputs.front().position};
    const work& job = *std::any_cast<const std::shared_ptr<const work>&>(next.payload);
    if (is_actor(next.kind)) {
      return {.actor = job.own_actor->started([&] { return make_step(next, job).what.arguments; })};
    }
    step& added = routine_.steps.emplace_back(make_step(next, job));
    if (job.own_actor) added.what.actor = job.own_actor->started([] { return std::vector<argument>{}; });
    return {.slot = routine_.inputs + static_cast<std::uint32_t>(routine_.steps.size() - 1)};
  }

  step make_step(const vertex& next, const work& job) const {
    step made{.what = job.what, .label = function_of(job.what.function).name};
    for (argument& each : made.what.arguments) each.constant = shareable(std::move(each.constant));
    for (const edge& input : next.inputs) {
      const place& source = places_[input.from];
      if (input.role == edge_role::callee) {
        made.what.actor = source.actor;
      } else if (source.actor) {
        made.what.arguments[input.position].constant = encode(actor_object{source.actor});
      } else {
        made.wires.push_back({.position = input.position, .slot = source.slot});
      }
    }
    return made;
  }

  routine routine_;
  std::vector<place> places_;
};

}  // namespace

lowered lower(const graph& dag, std::size_t input_count) {
  lowering progress{input_count};
  for (const vertex& each : dag.vertices) progress.add(each);
  return std::move(progress).finish();
}

}  // namespace troupe::detail::dag
