#include "core/calls/graph_codec.hpp"

#include "protocol/wire/message.hpp"

namespace troupe::detail {
namespace {

/// What few steps have.
struct step_extras {
  object actor{};
  demand needs{};
  object group{};
  bool retry_exceptions = false;
  std::int64_t deadline_ns = 0;
  bool is_fused = false;
  buffer cache{};

  friend bool operator==(const step_extras&, const step_extras&) = default;
};

constexpr std::size_t graph_fields = 3;
constexpr std::size_t step_fields = 6;

void write_argument(writer out, const argument& given) {
  if (given.awaited) return out.ref(given.awaited);
  if (given.constant.blob || !given.constant.refs.empty()) return write_value(out, given.constant);
  out.bytes(given.constant.bytes);
}

argument read_argument(const reader& in) {
  if (in.kind() == value_kind::ref) return {.awaited = in.ref()};
  if (in.kind() == value_kind::record) return {read_value<value>(in)};
  buffer bytes = in.bytes();
  const std::size_t size = bytes.size();
  return {{.bytes = std::move(bytes), .size = size}};
}

void write_step(writer out, const step& written) {
  const call& what = written.what;
  list_writer fields = out.list(step_fields + what.arguments.size());
  write_value(fields[0], what.function);
  write_value(fields[1], written.label);
  write_value(fields[2], what.site);
  write_value(fields[3], what.tries.max_retries);
  if (!written.wires.empty()) {
    std::vector<std::uint32_t> ends;
    for (const auto& [position, slot] : written.wires) ends.insert(ends.end(), {position, slot});
    write_value(fields[4].copying(), ends);
  }
  const step_extras extras{
      what.actor,    what.needs, what.group, what.tries.retry_exceptions, what.tries.deadline_ns,
      what.is_fused, what.cache};
  if (extras != step_extras{}) write_value(fields[5].copying(), extras);
  for (std::size_t slot = step_fields; const argument& each : what.arguments)
    write_argument(fields[slot++], each);
}

step read_step(const reader& in) {
  const list_reader fields = in.list();
  step made{.what = {.function = read_value<function_id>(fields[0]),
                     .tries = {read_value<int>(fields[3])},
                     .site = call_site{fields[2].text()}},
            .label = read_value<std::string>(fields[1])};
  if (const auto ends = read_value<std::optional<std::vector<std::uint32_t>>>(fields[4])) {
    for (std::size_t i = 0; i + 1 < ends->size(); i += 2) made.wires.push_back({(*ends)[i], (*ends)[i + 1]});
  }
  call& what = made.what;
  if (auto extras = read_value<std::optional<step_extras>>(fields[5])) {
    what.actor = std::move(extras->actor);
    what.needs = std::move(extras->needs);
    what.group = std::move(extras->group);
    what.tries.retry_exceptions = extras->retry_exceptions;
    what.tries.deadline_ns = extras->deadline_ns;
    what.is_fused = extras->is_fused;
    what.cache = std::move(extras->cache);
  }
  what.arguments.reserve(fields.size() - step_fields);
  for (std::size_t slot = step_fields; slot < fields.size(); ++slot)
    what.arguments.push_back(read_argument(fields[slot]));
  return made;
}

}  // namespace

value encode_graph(const returned_graph& graph) {
  list_wire_type<step_extras>();
  list_wire_type<returned_graph>();
  return encode_with(
      [&](writer out) {
        list_writer fields = out.list(graph_fields + graph.steps.size());
        write_each(fields, graph.result, graph.output, graph.resumed_stage);
        for (std::size_t slot = graph_fields; const step& each : graph.steps)
          write_step(fields[slot++], each);
      },
      large_values::on_heap);
}

returned_graph decode_graph(const value& encoded) {
  returned_graph graph;
  decode_with(encoded, [&](const reader& in) {
    const list_reader fields = in.list();
    if (fields[0].kind() == value_kind::ref) graph.result = fields[0].ref();
    graph.output = read_value<std::uint32_t>(fields[1]);
    graph.resumed_stage = read_value<std::uint32_t>(fields[2]);
    graph.steps.reserve(fields.size() - graph_fields);
    for (std::size_t slot = graph_fields; slot < fields.size(); ++slot)
      graph.steps.push_back(read_step(fields[slot]));
  });
  return graph;
}

}  // namespace troupe::detail
