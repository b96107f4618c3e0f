#include "execution/lowering.hpp"

#include <unordered_map>
#include <utility>

namespace troupe::detail::dag {
namespace {

class lowering {
public:
  lowering(const graph& dag, std::size_t input_count, actor_starter& actors)
      : dag_{dag}, actors_{actors}, folded_{evaluate_folded(dag, actors.state(), constants_)} {
    made_.steps.inputs = static_cast<std::uint32_t>(input_count);
    for (const vertex& each : dag.vertices) places_.push_back(place_of(each));
  }

  lowered finish() && {
    link_followers();
    const vertex& root = dag_.vertices[dag_.root];
    if (root.kind == vertex_kind::outputs) {
      for (const edge& input : root.inputs) add_output(places_[input.from]);
    } else {
      add_output(places_[dag_.root]);
    }
    return std::move(made_);
  }

private:
  /// Where a vertex's value is: in a slot that each execution fills, or else known now.
  struct place {
    std::optional<std::uint32_t> slot{};
    argument fixed{};
    object actor{};
  };

  place place_of(const vertex& next) {
    if (next.kind == vertex_kind::input || next.kind == vertex_kind::outputs) return {};
    if (next.kind == vertex_kind::item) return {.slot = next.inputs.front().position};
    const work& job = work_of(next);
    if (job.folded_calls) return {.fixed = {.awaited = made_.folded.emplace_back(folded_[places_.size()])}};
    if (next.kind == vertex_kind::constant) return {.fixed = constants_.shared(job.what.arguments.front())};
    if (is_actor(next.kind)) {
      const object actor = start(next, [&] { return make_step(next, job).what.arguments; });
      return {.fixed = {encode(actor_object{actor})}, .actor = actor};
    }
    step& added = made_.steps.steps.emplace_back(make_step(next, job));
    if (job.own_actor) added.what.actor = start(next, [] { return std::vector<argument>{}; });
    made_.step_names.push_back(next.parts.empty() ? std::vector{next.name} : next.parts);
    if (!job.follows.empty()) followers_.emplace(job.follows, made_.step_names.size() - 1);
    return {.slot = made_.steps.inputs + static_cast<std::uint32_t>(made_.step_names.size() - 1)};
  }

  object start(const vertex& next, function_ref<std::vector<argument>()> arguments) {
    return made_.actors.emplace_back(route_part{next.name, actors_.start(work_of(next).own_actor, arguments)})
        .held;
  }

  step make_step(const vertex& next, const work& job) {
    step made{.what = job.what,
              .label = next.parts.empty() ? function_of(job.what.function).name
                                          : "the fused call of " + next.detail};
    made.what.site = call_site{next.source};
    made.what.scope = scope_;
    for (argument& each : made.what.arguments) each = constants_.shared(each);
    for (const edge& input : next.inputs) {
      const place& source = places_[input.from];
      if (input.role == edge_role::callee) {
        made.what.actor = source.actor;
      } else if (input.role == edge_role::previous_call) {
        continue;  // Steps are submitted in order, which already satisfies this edge.
      } else if (source.slot) {
        made.wires.push_back({.position = input.position, .slot = *source.slot});
      } else {
        made.what.arguments[input.position] = source.fixed;
      }
    }
    return made;
  }

  void link_followers() {
    for (std::uint32_t leader = 0; leader < made_.step_names.size() && !followers_.empty(); ++leader) {
      for (auto [each, end] = followers_.equal_range(made_.step_names[leader].back()); each != end; ++each) {
        made_.steps.steps[each->second].follows = leader;
      }
    }
  }

  void add_output(const place& source) {
    if (source.slot) made_.steps.outputs.push_back(*source.slot);
    const auto& [constant, awaited] = source.fixed;
    made_.fixed_outputs.push_back(source.slot ? nullptr : awaited ? awaited : put_value(constant));
  }

  const graph& dag_;
  actor_starter& actors_;
  interned_text scope_{"DAG " + dag_.title};
  constant_store constants_;
  std::vector<object> folded_;
  std::vector<place> places_;
  std::unordered_multimap<std::string, std::size_t> followers_;  ///< Steps, by their leader's name.
  lowered made_;
};

}  // namespace

object actor_starter::start(const std::shared_ptr<lazy_actor>& actor,
                            function_ref<std::vector<argument>()> arguments) {
  if (state_ == sharing::shared) return actor->started(arguments, application_);
  if (const auto found = duplicates_.find(actor); found != duplicates_.end()) return found->second;
  actor_spec twin = actor->spec();
  twin.name = twin.name_space = "";
  twin.detached = false;
  twin.job = job_;
  return duplicates_[actor] = lazy_actor{std::move(twin)}.started(arguments, application_);
}

lowered lower(const graph& dag, std::size_t input_count, actor_starter& actors, bool uses_cache) {
  lowered made = lowering{dag, input_count, actors}.finish();
  if (!uses_cache) {
    for (step& each : made.steps.steps) each.what.cache = {};
  }
  return made;
}

std::vector<object> all_outputs(const std::vector<object>& fixed, std::vector<object> computed) {
  if (computed.size() == fixed.size()) return computed;
  std::vector<object> outputs = fixed;
  auto next = computed.begin();
  for (object& each : outputs) {
    // Cancelling one execution must not cancel a result that others share.
    each = !each ? *next++ : has_value(each) ? each : forwarded(each);
  }
  return outputs;
}

}  // namespace troupe::detail::dag
