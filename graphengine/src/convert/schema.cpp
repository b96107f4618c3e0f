#include "convert/schema.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::size_t type_names_max = 100'000;

type_info& add_type(std::vector<type_info>& types, const std::string& name) {
  if (!types.empty() && types.back().type >= provisional_type_min - 1)
    throw input_error{fmt::format("the graph's type {} leaves no number for '{}'", types.back().type, name)};
  return types.emplace_back(type_info{.type = types.empty() ? 0 : types.back().type + 1, .name = name});
}

type_info& type_numbered(std::vector<type_info>& types, std::int32_t number) {
  const auto found = std::ranges::lower_bound(types, number, {}, &type_info::type);
  return found != types.end() && found->type == number ? *found : *types.insert(found, {number});
}

void widen(std::vector<feature_info>& forms, const feature_info& feature) {
  const auto found = std::ranges::lower_bound(forms, form_of(feature), {}, form_of);
  if (found == forms.end() || form_of(*found) != form_of(feature)) return void(forms.insert(found, feature));
  found->width = std::max(found->width, feature.width);
}

}  // namespace

schema::schema(const summary& stored) : graph_{stored} {
  for (side_state* side : {&nodes_, &edges_}) {
    for (const feature_info& each : side->features) {
      if (!each.name.empty()) side->names[each.id] = {each.name, each.is_scalar};
    }
    side->has_only_unnamed_features =
        side->names.empty() && !side->features.empty() && side->features.back().id >= 0;
  }
}

void schema::declare_node_types(const std::vector<std::string>& names) {
  const bool is_new_graph = graph_.node_types.empty() && graph_.edge_types.empty();
  for (const std::string& name : names) {
    if (std::ranges::count(graph_.node_types, name, &type_info::name) > 0) continue;
    if (!is_new_graph && !graph_.has_ids_per_type) {
      throw input_error{
          fmt::format("the graph has no node type '{}', and its nodes share one set of ids; to add a type, "
                      "convert it whole",
                      name)};
    }
    if (add_type(graph_.node_types, name).type >= id_spaces_max)
      throw input_error{fmt::format("at most {} node types can have ids of their own", id_spaces_max)};
  }
  if (is_new_graph) graph_.has_ids_per_type = graph_.node_types.size() > 1;
}

type_info& schema::node_type(const std::string& name) {
  return *std::ranges::find(graph_.node_types, name, &type_info::name);
}

type_info& schema::edge_type(std::int32_t source, const std::string& name, std::int32_t target) {
  const auto found = std::ranges::find_if(graph_.edge_types, [&](const type_info& each) {
    return each.name == name && each.source_type == source && each.target_type == target;
  });
  type_info& type = found == graph_.edge_types.end() ? add_type(graph_.edge_types, name) : *found;
  type.source_type = source;
  type.target_type = target;
  return type;
}

void schema::note_text_ids(std::int32_t node_type) {
  type_numbered(graph_.node_types, node_type).has_text_ids = true;
}

void schema::note_id_columns(table_of side, std::int32_t type, const std::string& source,
                             const std::string& target) {
  type_info& noted = type_numbered(side == table_of::nodes ? graph_.node_types : graph_.edge_types, type);
  if (noted.source_column.empty()) noted.source_column = source;
  if (noted.target_column.empty()) noted.target_column = target;
}

void schema::note_columns(std::int32_t edge_type, const std::string& weight, const std::string& time) {
  type_info& type = type_numbered(graph_.edge_types, edge_type);
  if (type.weight_column.empty()) type.weight_column = weight;
  if (type.time_column.empty()) type.time_column = time;
}

std::int32_t schema::provisional_type(table_of side, std::string_view name) {
  const std::scoped_lock lock{mutex_};
  auto& known = state(side).provisional;
  if (const auto found = known.find(name); found != known.end()) return found->second;
  if (known.size() == type_names_max)
    throw input_error{fmt::format("there are over {} names of types", type_names_max)};
  return known.emplace(name, provisional_type_min + known.size()).first->second;
}

std::int32_t schema::feature_id(table_of side, const std::string& name, std::int32_t position,
                                bool is_scalar) {
  side_state& own = state(side);
  if (name.empty() || own.has_only_unnamed_features) return position;
  for (auto& [id, each] : own.names) {
    if (each.name != name) continue;
    each.is_scalar = each.is_scalar && is_scalar;
    return id;
  }
  const std::int32_t id = 1 + std::max(own.names.empty() ? -1 : own.names.rbegin()->first,
                                       own.features.empty() ? -1 : own.features.back().id);
  own.names[id] = {name, is_scalar};
  return id;
}

const feature_info* schema::stored_form(table_of side, std::int32_t id,
                                        std::optional<std::int32_t> type) const {
  const side_state& own = side == table_of::nodes ? nodes_ : edges_;
  const auto of_type = type ? std::ranges::find(own.types, *type, &type_info::type) : own.types.end();
  const std::vector<feature_info>& forms = of_type == own.types.end() ? own.features : of_type->features;
  const auto found = std::ranges::find(forms, id, &feature_info::id);
  return found == forms.end() ? nullptr : &*found;
}

feature_form schema::first_form(table_of side, std::optional<std::int32_t> type, const feature_form& form) {
  feature_form& first =
      state(side).first_forms.try_emplace({type.value_or(no_type), form.id}, form).first->second;
  if (first.kind == feature_kind::untyped) first = has_had_null(first) ? holding_nulls(form) : form;
  return first;
}

// A feature that has had only nulls is like its namesake of another type, or else holds reals, since an
// append could not tell its nulls from absent values.
feature_forms schema::settled_forms(table_of side) {
  std::map<std::int32_t, feature_form> namesakes;
  for (const feature_info& each : state(side).features) namesakes.try_emplace(each.id, form_of(each));
  feature_forms forms = state(side).first_forms;
  for (const auto& [key, form] : forms) {
    if (form.kind != feature_kind::untyped) namesakes.try_emplace(form.id, form);
  }
  for (auto& [key, form] : forms) {
    if (form.kind == feature_kind::untyped)
      form = holding_nulls(namesakes.try_emplace(form.id, feature_form{form.id}).first->second);
  }
  return forms;
}

std::vector<std::int32_t> schema::settle(side_state& side) {
  std::map<std::string, std::int32_t> stored;
  for (const type_info& each : side.types) stored.emplace(each.name, each.type);
  std::vector<std::int32_t> numbers(side.provisional.size());
  for (const auto& [name, provisional] : side.provisional)
    numbers[provisional - provisional_type_min] =
        stored.contains(name) ? stored[name] : add_type(side.types, name).type;
  return numbers;
}

void schema::settle(build_rules& rules) {
  // Type 0 is that of the nodes which are only the ends of edges, so it gets no name.
  if (!nodes_.provisional.empty()) type_numbered(graph_.node_types, 0);
  rules.node_types = settle(nodes_);
  rules.edge_types = settle(edges_);
  rules.node_forms = settled_forms(table_of::nodes);
  rules.edge_forms = settled_forms(table_of::edges);
  for (const auto& [id, each] : nodes_.names) rules.node_feature_names[id] = each.name;
}

void schema::add(side_state& side, const std::vector<stratum>& strata, const feature_widths& widths) {
  for (const stratum& each : strata) type_numbered(side.types, each.type);
  for (const auto& [key, width] : widths) {
    const auto& [type, form] = key;
    feature_info feature{form.id, form.kind, form.type, form.dimensions, width, form.versioned};
    if (const auto named = side.names.find(form.id); named != side.names.end()) {
      feature.name = named->second.name;
      feature.is_scalar = named->second.is_scalar;
    }
    widen(side.features, feature);
    widen(type_numbered(side.types, type).features, feature);
  }
}

void schema::add(const built_bucket& built) {
  add(nodes_, built.node_strata, built.node_features);
  add(edges_, built.edge_strata, built.edge_features);
}

}  // namespace troupe::graph::internal
