#include <fmt/format.h>

#include <algorithm>
#include <typeinfo>

#include "execution/lowering.hpp"
#include "execution/program.hpp"
#include "passes/passes.hpp"

namespace troupe::detail::dag {
namespace {

struct seen_result {
  friend bool operator==(const seen_result& a, const seen_result& b) { return a.contents == b.contents; }

  /// The result's bytes, then each nested ref's. Handles count as equal, since each run has its own actors.
  std::vector<buffer> contents{};
  std::string text{};
};

void find_refs(const reader& in, std::vector<object>& found) {
  const value_kind kind = in.kind();
  if (kind == value_kind::ref) found.push_back(in.ref());
  const auto find_among = [&](const list_reader& items) {
    for (std::size_t index = 0; index < items.size(); ++index) find_refs(items[index], found);
  };
  if (kind == value_kind::list || kind == value_kind::tuple) find_among(in.list());
  if (kind == value_kind::map) find_among(in.map());
  if (kind == value_kind::record) find_among(in.record());
  if (kind == value_kind::opaque) find_among(in.opaque());
}

seen_result look_at(const object& output) try {
  seen_result seen;
  for (std::vector<object> unread{output}; !unread.empty();) {
    const value result = get_value(unread.back());
    unread.pop_back();
    seen.text += (seen.contents.empty() ? "" : " → ") + describe(result);
    seen.contents.push_back(result.bytes);
    if (!result.refs.empty()) decode_with(result, [&](const reader& in) { find_refs(in, unread); });
  }
  return seen;
} catch (const task_error& thrown) {
  // The text leaves out the cluster node, which may differ from run to run.
  const std::string text = fmt::format("{} threw {}: {}", thrown.function(), thrown.type(), thrown.message());
  return {{buffer::copy_of(bytes_of(text))}, text};
} catch (const cancelled_error&) {
  throw;
} catch (const error& thrown) {
  return {{buffer::copy_of(bytes_of(typeid(thrown).name()))}, thrown.what()};
}

std::vector<seen_result> run_isolated(const graph& stage, const std::vector<argument>& inputs) {
  actor_starter actors{sharing::isolated};
  lowered made = lower(stage, inputs.size(), actors, false);
  const plan_execution started = run(prepare(std::move(made.steps)), inputs);
  std::vector<seen_result> seen;
  for (const object& each : all_outputs(made.fixed_outputs, started.outputs)) seen.push_back(look_at(each));
  // Calls that no output reads must not overlap the next run.
  wait_for({&started.timings, 1}, 1);
  return seen;
}

}  // namespace

check_report check(const program& what, std::span<const given_input> inputs) {
  const std::vector<argument> arguments = what.accept(inputs);
  const history& stages = what.stages();
  if (stages.compiled && std::ranges::any_of(stages.compiled->vertices, needs_lasting_resources)) {
    throw input_error{
        "this plan's hosts hold resources that the check would wait for: check the plan from optimize, "
        "before compiling"};
  }
  check_report report;
  const auto try_stage = [&](const std::string& name, const graph& stage) {
    std::vector<seen_result> seen = run_isolated(stage, arguments);
    std::vector<std::string_view> texts(seen.size());
    std::ranges::transform(seen, texts.begin(), &seen_result::text);
    report.trials.push_back({name, fmt::to_string(fmt::join(texts, "; "))});
    return seen;
  };

  const std::vector<seen_result> expected = try_stage("built", *stages.built);
  if (try_stage("built", *stages.built) != expected) report.culprit = "built";
  for (const auto& [pass, result] : stages.passes) {
    if (report.agrees() && pass.status == pass_status::ran && try_stage(pass.name, *result) != expected)
      report.culprit = pass.name;
  }
  return report;
}

}  // namespace troupe::detail::dag
