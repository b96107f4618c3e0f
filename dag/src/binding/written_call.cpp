#include "binding/written_call.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "binding/work.hpp"

namespace troupe::detail::dag {
namespace {

std::string written_container(std::span<const std::string> items) {
  constexpr std::size_t items_max = 4;
  if (items.size() <= items_max) return fmt::format("[{}]", fmt::join(items, ", "));
  return fmt::format("[{}, {} more]", fmt::join(items.first(items_max - 1), ", "),
                     items.size() - items_max + 1);
}

std::string written_call(const vertex& flat, const graph& whole) {
  const work& job = work_of(flat);
  std::vector<std::string> arguments(job.what.arguments.size());
  for (const edge& input : flat.inputs) {
    if (input.role != edge_role::argument) continue;
    const vertex& source = whole.vertices[input.from];
    arguments[input.position] = source.name == whole_input_name && source.kind == vertex_kind::item
                                    ? whole.vertices[source.inputs.front().from].name
                                    : source.name;
  }
  const std::span items = std::span{arguments}.subspan(job.first_gathered());
  std::ranges::replace(items, std::string{}, "ref");
  for (auto first = job.gathered_into.begin(); first != job.gathered_into.end();) {
    const auto end = std::upper_bound(first, job.gathered_into.end(), *first);
    arguments[*first] = written_container(items.subspan(first - job.gathered_into.begin(), end - first));
    first = end;
  }
  arguments.resize(job.labels.size());
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (!arguments[position].empty()) continue;
    const std::string& label = job.labels[position];
    arguments[position] = (label.empty() ? "" : label + "=") + written_value(job.what.arguments[position]);
  }
  // A live actor has no vertex, so its method shows the class.
  const std::string& function = job.what.actor ? function_of(job.what.function).name : flat.function;
  const int replicas = job.own_actor && job.own_actor->spec().deployment
                           ? job.own_actor->spec().deployment->options.replicas.value()
                           : 1;
  return fmt::format("{}({}){}", function, fmt::join(arguments, ", "),
                     replicas > 1 ? fmt::format(" × {} replicas", replicas) : "");
}

}  // namespace

std::string written_value(const argument& fixed) {
  return fixed.awaited ? "ref" : describe(fixed.constant);
}

void write_calls(graph& whole) {
  for (vertex& each : whole.vertices) {
    if ((is_call(each.kind) || is_actor(each.kind)) && each.parts.empty())
      each.detail = written_call(each, whole);
  }
}

std::string written_sequence(const std::vector<std::string>& functions) {
  constexpr std::size_t runs_max = 4;
  std::vector<std::string> runs;
  auto first = functions.begin();
  while (first != functions.end() && runs.size() < runs_max) {
    const auto end =
        std::find_if(first, functions.end(), [&](const std::string& each) { return each != *first; });
    runs.push_back(end - first == 1 ? *first : fmt::format("{} × {}", *first, end - first));
    first = end;
  }
  if (first != functions.end()) runs.push_back(fmt::format("{} more", functions.end() - first));
  return fmt::to_string(fmt::join(runs, ", "));
}

}  // namespace troupe::detail::dag
