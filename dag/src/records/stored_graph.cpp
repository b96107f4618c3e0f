#include "records/stored_graph.hpp"

#include <fmt/format.h>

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
  std::uint32_t id = 0;
  vertex_kind kind{};
  std::string name{};
  std::string detail{};
  std::string source{};
  std::vector<edge> inputs{};
};

struct stored_graph {
  int version = record_version;
  std::string title{};
  std::vector<stored_vertex> vertices{};
};

struct stored_figures {
  std::vector<run_figures> figures{};
};

void require_intact(bool intact) {
  if (!intact) throw input_error{"the job's record of this graph is damaged"};
}

void attach_figures(graph& executed, std::vector<run_figures> figures) {
  require_intact(figures.size() == executed.vertices.size());
  for (std::size_t index = 0; index < figures.size(); ++index) {
    executed.vertices[index].ran = std::move(figures[index]);
  }
}

/// An actor makes no call of its own, so it is shown on the nodes where its methods ran.
void locate_actors(graph& executed) {
  for (const vertex& caller : executed.vertices) {
    for (const edge& input : caller.inputs) {
      if (input.role != edge_role::callee || !caller.ran || caller.ran->nodes.empty()) continue;
      std::optional<run_figures>& actor = executed.vertices[input.from].ran;
      if (!actor) actor.emplace();
      actor->add_node(caller.ran->nodes.front());
    }
  }
}

void attach_timings(graph& executed, const std::vector<call_timing>& timings) {
  require_intact(std::ssize(timings) == std::ranges::count_if(executed.vertices, is_call, &vertex::kind));
  auto next = timings.begin();
  for (vertex& each : executed.vertices) {
    if (is_call(each.kind)) each.ran.emplace().add(*next++);
  }
  locate_actors(executed);
}

}  // namespace

value encode_graph(const graph& built) {
  stored_graph stored{.title = built.title};
  stored.vertices.reserve(built.vertices.size());
  for (const vertex& each : built.vertices) {
    stored.vertices.push_back({each.id, each.kind, each.name, each.detail, each.source, each.inputs});
  }
  return encode(stored, large_values::on_heap);
}

graph decode_graph(const value& record) {
  if (const int version = decode<stored_version>(record).version; version > record_version) {
    throw input_error{
        fmt::format("the job recorded its graph in format version {}, but this troupe reads up to version {}",
                    version, record_version)};
  }
  auto stored = decode<stored_graph>(record);
  graph built{.title = std::move(stored.title)};
  for (auto& [id, kind, name, detail, source, inputs] : stored.vertices) {
    require_intact(kind <= vertex_kind::dataset_operator);
    for (const edge& input : inputs) require_intact(input.from < built.vertices.size());
    built.vertices.push_back({.kind = kind,
                              .name = std::move(name),
                              .detail = std::move(detail),
                              .source = std::move(source),
                              .inputs = std::move(inputs),
                              .id = id});
  }
  return built;
}

value encode_figures(const std::vector<run_figures>& figures) {
  return encode(stored_figures{figures}, large_values::on_heap);
}

graph executed_stage(graph built, const value& run) {
  built.stage = "executed";
  decode_with(run, [&](const reader& in) {
    if (in.kind() == value_kind::record) {
      attach_figures(built, read_value<stored_figures>(in).figures);
    } else if (in.kind() != value_kind::none) {
      attach_timings(built, read_value<std::vector<call_timing>>(in));
    }
  });
  return built;
}

}  // namespace troupe::detail::dag
