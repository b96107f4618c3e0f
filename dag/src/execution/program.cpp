#include "execution/program.hpp"

#include <fmt/format.h>

#include <utility>

#include "binding/bound.hpp"
#include "graph/stored_graph.hpp"
#include "passes/passes.hpp"
#include "passes/settings.hpp"

namespace troupe::detail::dag {
namespace {

/// A run's timings arrive just after its result.
constexpr std::chrono::seconds timings_grace{1};
constexpr int in_flight_max = 1'000'000;

std::size_t count_inputs(const input_list* declared, const graph& built) {
  if (!declared || !declared->is_open()) return declared ? declared->size() : 0;
  std::size_t count = 0;
  for (const vertex& each : built.vertices) {
    if (each.kind == vertex_kind::item)
      count = std::max<std::size_t>(count, each.inputs.front().position + 1);
  }
  return count;
}

}  // namespace

program::program(history stages, std::vector<graph_pass> passes, std::shared_ptr<const input_list> inputs,
                 int max_in_flight)
    : stages_{std::move(stages)},
      passes_{uses_cache(stages_) ? std::move(passes) : std::vector<graph_pass>{}},
      inputs_{std::move(inputs)},
      input_count_{count_inputs(inputs_.get(), *stages_.built)},
      max_in_flight_{max_in_flight} {}

std::vector<argument> program::accept(std::span<const given_input> inputs) const {
  std::vector<argument> arguments = inputs_ ? inputs_->accept(inputs) : std::vector<argument>{};
  arguments.resize(input_count_);
  return arguments;
}

std::shared_ptr<const prepared_graph> program::prepared() const {
  const std::scoped_lock lock{mutex_};
  if (!prepared_ || prepared_->is_stale()) {
    prepared_ = std::make_shared<prepared_graph>(stages_, input_count_, max_in_flight_, prepared_.get());
  }
  return prepared_;
}

std::vector<object> program::execute(std::span<const given_input> inputs) const {
  // The inputs are checked first, so that a wrong call starts no actor.
  std::vector<argument> arguments = accept(inputs);
  std::optional<history> own_stages;
  if (!passes_.empty()) own_stages = run_dag_passes(*stages_.built, passes_, arguments);
  plan_execution started =
      own_stages ? prepared_graph{*own_stages, input_count_, 0, nullptr}.run(std::move(arguments))
                 : prepared()->run(std::move(arguments));
  if (own_stages) own_stages = decode_stages(encode_stages(*own_stages).record);
  if (started.timings) {
    const std::scoped_lock lock{mutex_};
    latest_timings_ = std::move(started.timings);
    latest_stages_ = std::move(own_stages);
  }
  return std::move(started.outputs);
}

history program::latest_stages() const {
  const std::scoped_lock lock{mutex_};
  return latest_stages_.value_or(stages_);
}

graph_record program::with_latest_run() const {
  std::unique_lock lock{mutex_};
  const object timings = latest_timings_;
  history stages = latest_stages_.value_or(stages_);
  lock.unlock();
  const bool is_timed = timings && !wait_for({&timings, 1}, 1, timings_grace).empty() && has_value(timings);
  return with_run(std::move(stages), is_timed ? get_value(timings) : value{});
}

program_ptr optimize(const bound& root, const optimize_options& options) {
  const std::vector<graph_pass> passes = passes_for(options);
  return std::make_shared<program>(run_dag_passes(flatten(root), passes), passes, inputs_of(root));
}

program_ptr compile(const bound& root, const compile_options& options) {
  const int max_in_flight = options.max_in_flight;
  if (max_in_flight < 1 || max_in_flight > in_flight_max) {
    throw input_error{
        fmt::format("max_in_flight must be from 1 to {}, not {}", in_flight_max, max_in_flight)};
  }
  history stages =
      run_dag_passes(flatten(root), passes_for({options.disable, options.passes}, destination::compiled));
  stages.compiled = std::make_shared<graph>(host_tasks(*stages.optimized()));
  auto made =
      std::make_shared<program>(std::move(stages), std::vector<graph_pass>{}, inputs_of(root), max_in_flight);
  made->prepared();
  return made;
}

std::vector<object> execute(const program& what, std::span<const given_input> inputs) {
  return what.execute(inputs);
}

program_ptr bound::current_program() const {
  constexpr std::size_t programs_max = 8;
  const std::string key = ambient_settings_key();
  const std::uint64_t generation = graphs_generation();
  std::unique_lock lock{programs_mutex_};
  if (std::exchange(generation_, generation) != generation) programs_.clear();
  if (const auto found = programs_.find(key); found != programs_.end()) return found->second;
  // Passes may be a user's code, so they run without the lock.
  lock.unlock();
  program_ptr made = optimize(*this, {});
  lock.lock();
  if (generation_ != generation) return made;
  if (programs_.size() >= programs_max) programs_.clear();
  return programs_.emplace(key, made).first->second;
}

std::vector<object> execute(const bound& root, std::span<const given_input> inputs) {
  return execute(*root.current_program(), inputs);
}

}  // namespace troupe::detail::dag

troupe::optimization_report troupe::any_plan::report() const {
  return inside().latest_stages().report();
}
