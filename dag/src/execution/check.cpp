#include <fmt/format.h>

#include <algorithm>

#include "execution/lowering.hpp"
#include "execution/program.hpp"

namespace troupe::detail::dag {
namespace {

struct seen_result {
  /// Refs and handles inside count as equal, since each run makes its own.
  friend bool operator==(const seen_result&, const seen_result&) = default;

  buffer bytes{};
  std::string text{};
};

seen_result look_at(const object& output) {
  try {
    const value result = get_value(output);
    return {result.bytes, describe(result)};
  } catch (const task_error& thrown) {
    // Without the node, which may differ from run to run.
    return {.text = fmt::format("{} threw {}: {}", thrown.function(), thrown.type(), thrown.message())};
  } catch (const input_error& thrown) {
    return {.text = thrown.what()};
  }
}

std::vector<seen_result> run_isolated(const graph& stage, const std::vector<argument>& inputs) {
  lowered made = lower(stage, inputs.size(), sharing::isolated);
  const routine_run started = run(prepare(std::move(made.steps)), inputs);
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
