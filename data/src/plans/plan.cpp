#include "plans/plan.hpp"

#include <fmt/format.h>

#include "troupe/errors.hpp"

namespace troupe::detail::datasets {

const stage& stage_of(const dag::vertex& step) {
  return *std::any_cast<const std::shared_ptr<const stage>&>(step.payload);
}

void set_stage(dag::vertex& step, stage work) {
  step.payload = std::make_shared<const stage>(std::move(work));
}

bool reads_parquet(const dag::vertex& step) {
  const auto* files = operation_in<file_source>(step);
  const auto* format = files ? std::get_if<columnar_format>(&files->format) : nullptr;
  return format && format->kind == formats::columnar::parquet;
}

/// Saved positions depend on salts. In version 1 positions, reading Parquet counts as three operators.
static std::uint64_t next_salt(const dag::graph& graph) {
  return graph.vertices.size() + 2 * std::ranges::count_if(graph.vertices, reads_parquet);
}

std::map<dag::vertex_index, std::int64_t> counted_rows_of(const plan& built) {
  std::map<dag::vertex_index, std::int64_t> all = built.counted_rows;
  const std::scoped_lock lock{built.latest->mutex};
  if (built.latest->counted_rows) all[built.graph.root] = *built.latest->counted_rows;
  return all;
}

std::shared_ptr<plan> extended(const plan& before, label named, stage work, const plan* second) {
  auto longer = std::make_shared<plan>(plan{before.graph, before.options});
  longer->counted_rows = counted_rows_of(before);
  dag::graph& graph = longer->graph;
  dag::vertex added{.kind = dag::vertex_kind::dataset_operator,
                    .name = named.name,
                    .detail = std::move(named.detail),
                    .function = named.name};
  if (!graph.vertices.empty()) added.inputs.push_back({graph.root});
  if (second) {
    const auto shift = static_cast<dag::vertex_index>(graph.vertices.size());
    const std::uint64_t salt = next_salt(graph);
    for (dag::vertex each : second->graph.vertices) {
      for (dag::edge& input : each.inputs) input.from += shift;
      each.name = each.function;
      stage own = stage_of(each);
      // Two shuffles that were given one seed stay in step.
      auto* const shuffle = std::get_if<shuffling>(&own.what);
      if (shuffle && !shuffle->options.seed) shuffle->salt += salt;
      for (row_step& step : own.steps) {
        const auto* sample = std::get_if<keep_fraction>(&step.action);
        if (!sample || !sample->seed) step.salt += salt;
      }
      set_stage(each, std::move(own));
      graph.add(std::move(each));
    }
    added.inputs.push_back({.from = graph.root, .position = 1});
  }
  if (graph.vertices.size() >= operations_max)
    throw input_error{fmt::format("a dataset can have at most {} operators", operations_max)};

  if (auto* const shuffle = std::get_if<shuffling>(&work.what)) shuffle->salt = next_salt(graph);
  for (row_step& step : work.steps) step.salt = next_salt(graph);
  set_stage(added, std::move(work));
  graph.add(std::move(added));
  dag::number_repeated_names(graph);
  graph.title = graph.vertices.back().name;
  return longer;
}

plan_ptr finished_with(const plan& before, std::string name, decltype(row_step::action) action) {
  const auto longer = extended(before, {std::move(name)}, {mapping{}, {{std::move(action)}}});
  longer->latest = before.latest;
  return longer;
}

std::optional<std::uint64_t> seed_of(const plan& built) {
  if (built.options.seed) return built.options.seed;
  for (const dag::vertex& step : built.graph.vertices) {
    const auto* shuffle = operation_in<shuffling>(step);
    if (shuffle && shuffle->options.seed) return shuffle->options.seed;
  }
  return std::nullopt;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace troupe::detail::datasets
