#include "graph/stored_graph.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "troupe/detail/encoding.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::dag {
namespace {

constexpr int record_version = 1;

struct stored_version {
  int version = 0;
};

struct stored_vertex {
  vertex_kind kind{};
  std::string name{};
  std::string function{};
  std::string detail{};
  std::string source{};
  std::vector<edge> inputs{};
  std::vector<origin> origins{};
  std::vector<std::string> parts{};
  std::string placement{};
};

struct stored_graph {
  std::string title{};
  std::vector<stored_vertex> vertices{};
  vertex_index root = 0;
};

struct stored_history {
  int version = record_version;
  std::vector<pass_report> passes{};
  /// Each a `stored_graph`: as built, after each pass that ran, and as compiled.
  std::vector<buffer> graphs{};
  bool is_compiled = false;
};

struct stored_figures {
  std::vector<run_figures> figures{};
  bool is_live = false;
};

using run_list = std::vector<std::optional<run_figures>>;

void require_intact(bool intact) {
  if (!intact) throw input_error{"the job's record of this graph is damaged"};
}

buffer encode_graph(const graph& whole) {
  stored_graph stored{.title = whole.title, .root = whole.root};
  stored.vertices.reserve(whole.vertices.size());
  for (const vertex& each : whole.vertices) {
    stored.vertices.push_back({each.kind, each.name, each.function, each.detail, each.source, each.inputs,
                               each.origins, each.parts, each.placement});
  }
  return encode(stored, large_values::on_heap).bytes;
}

graph_ptr decode_graph(const buffer& bytes) {
  auto stored = decode<stored_graph>(value_from_bytes(bytes.text()));
  require_intact(stored.root < stored.vertices.size());
  graph whole{.title = std::move(stored.title), .root = stored.root};
  whole.vertices.reserve(stored.vertices.size());
  for (auto& [kind, name, function, detail, source, inputs, origins, parts, placement] : stored.vertices) {
    require_intact(kind <= vertex_kind::outputs);
    for (const edge& input : inputs) require_intact(input.from < whole.vertices.size());
    whole.vertices.push_back({.kind = kind,
                              .name = std::move(name),
                              .detail = std::move(detail),
                              .source = std::move(source),
                              .inputs = std::move(inputs),
                              .function = std::move(function),
                              .origins = std::move(origins),
                              .parts = std::move(parts),
                              .placement = std::move(placement)});
  }
  return std::make_shared<graph>(std::move(whole));
}

/// An actor makes no call of its own, so it is shown on the nodes where its methods ran.
void locate_actors(const graph& executed, run_list& run) {
  for (std::size_t index = 0; index < run.size(); ++index) {
    const std::optional<run_figures>& caller = run[index];
    for (const edge& input : executed.vertices[index].inputs) {
      if (input.role != edge_role::callee || !caller || caller->nodes.empty()) continue;
      std::optional<run_figures>& actor = run[input.from];
      (actor ? *actor : actor.emplace()).add_node(caller->nodes.front());
    }
  }
}

run_list figures_from(const graph& executed, const std::vector<call_timing>& timings) {
  require_intact(std::ssize(timings) == std::ranges::count_if(executed.vertices, is_call, &vertex::kind));
  run_list run;
  for (auto next = timings.begin(); const vertex& each : executed.vertices) {
    std::optional<run_figures>& figures = run.emplace_back();
    if (!is_call(each.kind)) continue;
    require_intact(next->fused_stages.size() <= each.parts.size());
    figures.emplace().add(*next++);
  }
  locate_actors(executed, run);
  return run;
}

}  // namespace

stored_stages encode_stages(const history& stages) {
  stored_history stored{.graphs = {encode_graph(*stages.built)}, .is_compiled = stages.compiled != nullptr};
  std::string outcomes;
  for (const auto& [report, result] : stages.passes) {
    stored.passes.push_back(report);
    if (report.status == pass_status::ran) stored.graphs.push_back(encode_graph(*result));
    outcomes += fmt::format("{} {} {} {}\n", report.name, static_cast<int>(report.status), report.disabled_by,
                            report.near_misses.size());
  }
  if (stages.compiled) stored.graphs.push_back(encode_graph(*stages.compiled));

  std::uint64_t hash = XXH3_64bits(outcomes.data(), outcomes.size());
  for (const buffer& each : stored.graphs) hash = XXH3_64bits_withSeed(each.data(), each.size(), hash);
  return {encode(stored, large_values::on_heap), fmt::format("{:016x}", hash)};
}

history decode_stages(const value& record) {
  if (const int version = decode<stored_version>(record).version; version > record_version) {
    throw input_error{
        fmt::format("the job recorded its graph in format version {}, but this troupe reads up to version {}",
                    version, record_version)};
  }
  auto stored = decode<stored_history>(record);
  auto next_graph = [&, taken = std::size_t{0}]() mutable {
    require_intact(taken < stored.graphs.size());
    return decode_graph(stored.graphs[taken++]);
  };
  history stages{next_graph()};
  for (pass_report& each : stored.passes) {
    graph_ptr result = each.status == pass_status::ran ? next_graph() : stages.optimized();
    stages.passes.push_back({std::move(each), std::move(result)});
  }
  if (stored.is_compiled) stages.compiled = next_graph();
  return stages;
}

value encode_figures(const std::vector<run_figures>& figures, bool is_live) {
  return encode(stored_figures{figures, is_live}, large_values::on_heap);
}

graph_record with_run(history stages, const value& run) {
  graph_record record{std::move(stages)};
  const graph& executed = *record.stages.last();
  decode_with(run, [&](const reader& in) {
    if (in.kind() == value_kind::record) {
      const auto [figures, is_live] = read_value<stored_figures>(in);
      require_intact(figures.size() == executed.vertices.size());
      record.is_live = is_live;
      for (const run_figures& each : figures)
        record.run.push_back(is_live && each.note.empty() ? std::nullopt : std::optional{each});
    } else if (in.kind() != value_kind::none) {
      record.run = figures_from(executed, read_value<std::vector<call_timing>>(in));
    }
  });
  return record;
}

}  // namespace troupe::detail::dag
