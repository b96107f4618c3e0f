#include "client/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

[[noreturn]] void refuse_name(std::string_view what, const std::string& name,
                              const std::set<std::string>& known) {
  constexpr std::size_t shown_max = 20;
  if (known.empty())
    throw input_error{fmt::format("the graph has no {0} '{1}': its {0}s have only numbers", what, name)};
  throw input_error{fmt::format(
      "the graph has no {} '{}'; it has '{}'{}", what, name,
      fmt::join(known.begin(),
                std::next(known.begin(), static_cast<std::ptrdiff_t>(std::min(known.size(), shown_max))),
                "', '"),
      known.size() > shown_max ? " and more" : "")};
}

/// A relation's own name stands for all the edge types that have it.
type_filter filter_among(const summary& graph, const std::vector<type_info>& present, std::string_view what,
                         const type_set& types) {
  if (types.is_all()) return std::nullopt;
  std::set<std::int64_t> numbers{types.values().begin(), types.values().end()};
  for (const std::string& name : types.names()) {
    bool is_known = false;
    for (const type_info& each : present) {
      if (each.name != name && name_of(each, graph) != name) continue;
      numbers.insert(each.type);
      is_known = true;
    }
    if (is_known) continue;
    std::set<std::string> known;
    for (const type_info& each : present) {
      if (!each.name.empty()) known.insert(name_of(each, graph));
    }
    refuse_name(what, name, known);
  }
  return std::vector(numbers.begin(), numbers.end());
}

feature numbered(const std::vector<feature_info>& stored, std::string_view side, const feature& given) {
  if (given.name.empty()) return given;
  std::optional<feature> found;
  std::set<std::string> known;
  for (const feature_info& each : stored) {
    if (each.name == given.name) found = {each.id, std::max(each.width, found ? found->width.value() : 0)};
    if (!each.name.empty()) known.insert(each.name);
  }
  if (!found) refuse_name(fmt::format("{} feature", side), given.name, known);
  return {found->id, given.width != 0 ? given.width : found->width};
}

}  // namespace

type_filter node_filter(const summary& graph, const type_set& types) {
  return filter_among(graph, graph.node_types, "node type", types);
}

type_filter edge_filter(const summary& graph, const type_set& types) {
  return filter_among(graph, graph.edge_types, "edge type", types);
}

void check_readable(const std::vector<feature_info>& stored, std::string_view side, std::int64_t id,
                    feature_kind kind, dtype type) {
  const std::span forms{std::ranges::equal_range(stored, id, {}, &feature_info::id)};
  if (forms.empty() || std::ranges::any_of(forms, [&](auto& form) { return is_readable(form, kind, type); }))
    return;
  const feature_info& form = forms.front();
  refuse_reading(
      fmt::format("{} feature {}", side, form.name.empty() ? std::to_string(id) : "'" + form.name + "'"),
      form, kind, type);
}

dense_query dense_query_for(const std::vector<feature_info>& stored, std::string_view side,
                            const std::vector<feature>& features, dtype type) {
  dense_query what{{}, type};
  for (std::size_t width = 0; const feature& given : features) {
    const feature& each = what.features.emplace_back(numbered(stored, side, given));
    if (each.width < 0)
      throw input_error{fmt::format("the width of feature {} must be 0 or more, not {}", each.id.value(),
                                    each.width.value())};
    check_readable(stored, side, each.id, feature_kind::dense, type);
    check_result_size(width += each.width, size_of(type));
  }
  return what;
}

}  // namespace troupe::graph::internal
