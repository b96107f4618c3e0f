#include "tables/table_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tables/column_values.hpp"
#include "troupe/detail/formats/cell_survey.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::array option_of_role{"source", "target", "type", "weight", "created", "removed"};

/// Columns are one feature if their numbers count from 0 or 1, unlike those of `pm10` and `pm25`.
void split_unless_counted(std::vector<planned_feature>& features) {
  std::vector<planned_feature> all;
  for (const planned_feature& each : features) {
    std::vector<std::string> sorted = each.columns;
    std::ranges::sort(sorted, {}, number_ending);
    const std::int64_t first = number_ending(sorted.front());
    if ((first == 0 || first == 1) && number_ending(sorted.back()) - first + 1 == std::ssize(sorted)) {
      all.emplace_back().columns = std::move(sorted);
    } else {
      for (const std::string& name : each.columns) all.emplace_back().columns = {name};
    }
  }
  features = std::move(all);
}

class planner {
public:
  planner(const table_spec& spec, const data::batch& first)
      : spec_{spec}, first_{first}, plan_{spec.content, spec.columns, {}, {}, first.columns().size()} {
    for (const std::string& given : spec.columns) {
      if (!given.empty()) static_cast<void>(first[given]);
    }
  }

  table_plan plan(id_columns& ids, conversion& into) && {
    const type_info earlier = earlier_type(into.names().described());
    keep_roles_of(earlier);
    spec_.content == table_of::nodes ? find_id(ids) : find_ends(ids);
    if (!is_typed()) find_by_name(column_role::type);
    // In a table of people, `weight` is more likely a feature.
    if (spec_.content == table_of::edges || !is_typed()) find_by_name(column_role::weight);
    if (spec_.content == table_of::edges) find_times();
    if (into.options().append) require_roles_of(earlier);
    spec_.content == table_of::nodes ? bind_nodes(into) : bind_edges(into);
    if (plan_.ends.type) {
      column(column_role::type).clear();
      into.names().note_id_columns(spec_.content, *plan_.ends.type, spec_.columns[0], spec_.columns[1]);
    }
    group_features(into);
    return std::move(plan_);
  }

private:
  bool is_typed() const { return !spec_.types[0].empty(); }
  std::string& column(column_role role) { return plan_.columns[static_cast<std::size_t>(role)]; }

  /// Data frames write their index under such names.
  bool is_index(const std::string& name) const {
    const auto& all = first_.columns();
    const bool lacks_name = name == "column_1" && all.size() > 1 && all[1].name != "column_2";
    return name.empty() || name.starts_with("__index_level_") || name == "Unnamed: 0" || lacks_name;
  }

  /// The columns without a role for which `fits` holds.
  std::vector<std::string> free_columns(const auto& fits) const {
    std::vector<std::string> names;
    for (const auto& [name, values] : first_.columns()) {
      const bool is_feature = spec_.features && std::ranges::count(*spec_.features, name) > 0;
      if (!is_feature && !is_index(name) && std::ranges::count(plan_.columns, name) == 0 && fits(name))
        names.push_back(name);
    }
    return names;
  }

  void find(column_role role, const auto& fits) {
    if (!column(role).empty()) return;
    const std::vector<std::string> names = free_columns(fits);
    if (names.size() == 1) column(role) = names.front();
    if (names.size() <= 1) return;
    const bool is_id = spec_.content == table_of::nodes && role == column_role::source;
    throw input_error{fmt::format("any of the columns '{}' could be its `{}`; say which is",
                                  fmt::join(names, "', '"),
                                  is_id ? "id" : option_of_role.at(static_cast<std::size_t>(role)))};
  }

  void find_by_name(column_role role) {
    find(role, [&](const std::string& name) { return role_of(name, spec_.content) == role; });
  }

  /// `user`, `user_id` or `userId`, but not `user_name` if one of those is there.
  void find_by_type(column_role role, const std::string& type) {
    const auto is_about_it = [&](const std::string& name) {
      return name == type || (!subject_of(type).empty() && subject_of(name) == subject_of(type));
    };
    find(role, [&](const std::string& name) {
      return is_about_it(name) &&
             (name == type || name.ends_with("id") || name.ends_with("Id") || name.ends_with("ID"));
    });
    find(role, is_about_it);
  }

  void find_first(column_role role, const char* what) {
    if (!column(role).empty()) return;
    const std::vector<std::string> names = free_columns([](const std::string&) { return true; });
    if (names.empty()) throw input_error{fmt::format("it has no column for the {}", what)};
    column(role) = names.front();
  }

  type_info earlier_type(const summary& graph) const {
    const bool is_of_edges = spec_.content == table_of::edges;
    const std::string own = is_of_edges ? fmt::to_string(fmt::join(spec_.types, "__")) : spec_.types[0];
    for (const type_info& type : is_of_edges ? graph.edge_types : graph.node_types) {
      if (is_typed() ? (is_of_edges ? name_of(type, graph) : type.name) == own : type.type == 0) return type;
    }
    return {};
  }

  void keep_roles_of(const type_info& type) {
    find(column_role::source, [&](const std::string& name) { return name == type.source_column; });
    find(column_role::target, [&](const std::string& name) { return name == type.target_column; });
    find(column_role::weight, [&](const std::string& name) { return name == type.weight_column; });
    find(column_role::created, [&](const std::string& name) { return name == type.time_column; });
  }

  void require_roles_of(const type_info& type) {
    for (const auto& [role, name] :
         {std::pair{column_role::weight, type.weight_column}, {column_role::created, type.time_column}}) {
      if (name.empty() || !column(role).empty()) continue;
      throw input_error{
          fmt::format("the graph has its edges' `{}` from a column '{}', which this table lacks",
                      option_of_role.at(static_cast<std::size_t>(role)), name)};
    }
  }

  void find_id(id_columns& ids) {
    find_by_name(column_role::source);
    find_by_type(column_role::source, spec_.types[0]);
    find_first(column_role::source, "id");
    ids[spec_.types[0]] = column(column_role::source);
  }

  void find_ends(id_columns& ids) {
    const auto& [source, name, target] = spec_.types;
    const auto is_named = [&](column_role role) {
      return !free_columns([&](const std::string& each) {
                return role_of(each, table_of::edges) == role;
              }).empty();
    };
    // By itself, a column such as `target` may be a label.
    const bool has_named_ends = is_named(column_role::source) && is_named(column_role::target);
    for (const auto& [role, type] : {std::pair{column_role::source, source}, {column_role::target, target}}) {
      if (source == target || has_named_ends) break;
      if (ids[source] != ids[target] && !role_of(ids[type], table_of::nodes))
        find(role, [&own = ids[type]](const std::string& each) { return each == own; });
      find_by_type(role, type);
    }
    find_by_name(column_role::source);
    find_by_name(column_role::target);
    require_no_mix();
    find_first(column_role::source, "source");
    find_first(column_role::target, "target");
  }

  /// One end may go by its place only if the other is in the first two places too.
  void require_no_mix() {
    const std::string& source = column(column_role::source);
    const std::string& target = column(column_role::target);
    if (source.empty() == target.empty()) return;
    const std::string& known = source.empty() ? target : source;
    int place = 0;
    for (const auto& [name, values] : first_.columns()) {
      if (name == known) break;
      place += is_index(name) ? 0 : 1;
    }
    if (place >= 2) {
      throw input_error{fmt::format("the column '{}' is one end of its edges; say which is their `{}`", known,
                                    source.empty() ? "source" : "target")};
    }
  }

  void find_times() {
    find_by_name(column_role::removed);
    find_by_name(column_role::created);
    const auto dates = free_columns([&](const std::string& name) { return holds_dates(first_[name]); });
    if (column(column_role::created).empty() && dates.size() == 1)
      column(column_role::created) = dates.front();
    detail::formats::date_survey spellings;
    const std::string* spelt = nullptr;
    for (const std::string* name : {&column(column_role::created), &column(column_role::removed)}) {
      if (name->empty() || !holds_text(first_[*name])) continue;
      spelt = name;
      for (const std::string_view cell : detail::datasets::text_in({*name, first_[*name]})) {
        // A cell that is no date is refused later, by its row.
        auto with_cell = spellings;
        with_cell.add(cell);
        if (with_cell.is_possible()) spellings = std::move(with_cell);
      }
    }
    try {
      if (spelt) plan_.date_format = spellings.format();
    } catch (const input_error&) {
      throw input_error{fmt::format(
          "the text in the column '{}' could be read as other dates too; give it as dates", *spelt)};
    }
  }

  void bind_nodes(conversion& into) {
    if (!is_typed()) return;
    const std::int32_t type = into.names().node_type(spec_.types[0]).type;
    plan_.ends = {.source_type = type, .source_ids = into.names().ids_of(type), .type = type};
  }

  void bind_edges(conversion& into) {
    const auto& [source, name, target] = spec_.types;
    const bool has_given_ends = !spec_.columns[0].empty() && !spec_.columns[1].empty();
    plan_.ends = is_typed()
                     ? typed_ends(into, source, name, target)
                     : ends_of_columns(into, column(column_role::source), column(column_role::target),
                                       has_given_ends ? spec_.shared_ids.value_or(true) : spec_.shared_ids,
                                       !column(column_role::type).empty());
    const std::optional<std::int32_t> own =
        plan_.ends.type || !column(column_role::type).empty() ? plan_.ends.type : 0;
    for (const std::optional<std::int32_t> type : {own, plan_.ends.reverse_type}) {
      if (type) into.names().note_columns(*type, column(column_role::weight), column(column_role::created));
    }
  }

  void group_features(conversion& into) {
    const auto is_number = [&](const std::string& name) {
      const std::optional<any_tensor> numbers = first_[name].numbers();
      return numbers && numbers->shape().size() == 1;
    };
    const auto may_be_number = [&](const std::string& name) {
      return is_number(name) || has_no_type(first_[name]);
    };
    std::vector<planned_feature>& all = plan_.features;
    for (const std::string& name :
         spec_.features ? *spec_.features : free_columns([](const std::string&) { return true; })) {
      const std::string* const last = all.empty() ? nullptr : &all.back().columns.back();
      if (!last || !is_same_feature(*last, name) || !may_be_number(*last) || !may_be_number(name))
        all.emplace_back();
      all.back().columns.push_back(name);
    }
    split_unless_counted(all);
    std::vector<std::string> taken;
    for (std::int32_t position = 0; planned_feature & each : all) {
      const std::string& name = each.columns.front();
      const bool is_scalar = each.columns.size() == 1 && (is_number(name) || holds_dates(first_[name]));
      each.id = into.names().feature_id(spec_.content, feature_name(name, each.columns.size(), taken),
                                        position++, is_scalar);
      const feature_info* const stored = into.names().stored_form(spec_.content, each.id, plan_.ends.type);
      if (stored && each.columns.size() > 1 && stored->width != std::ssize(each.columns))
        throw input_error{fmt::format("the graph's feature '{}' has {} numbers, but the columns '{}' give {}",
                                      stored->name, stored->width, fmt::join(each.columns, "', '"),
                                      each.columns.size())};
      if (stored && !stored->versioned &&
          (stored->kind == feature_kind::dense || stored->kind == feature_kind::string))
        each.form = form_of(*stored);
    }
  }

  const table_spec& spec_;
  const data::batch& first_;
  table_plan plan_;
};

}  // namespace

table_plan plan_table(const table_spec& spec, const data::batch& first, id_columns& ids, conversion& into) {
  return planner{spec, first}.plan(ids, into);
}

void refine(table_plan& plan, const table_spec& spec, const data::batch& rows, conversion& into) {
  if (!spec.features && rows.columns().size() != plan.width)
    throw input_error{
        fmt::format("its first rows have {} columns, and later ones {}", plan.width, rows.schema())};
  for (planned_feature& each : plan.features) {
    if (each.form && each.form->kind != feature_kind::untyped) continue;
    each.form.reset();
    for (const std::string& name : each.columns) {
      const feature_form own = form_of_column(each.id, {name, rows[name]});
      // Columns of several types of number are one feature of reals.
      each.form = each.form && (own != each.form || own.kind == feature_kind::untyped)
                      ? feature_form{each.id, feature_kind::dense, dtype::float64}
                      : own;
    }
    each.form = into.names().first_form(spec.content, plan.ends.type, each.form.value());
    if (plan.ends.reverse_type) into.names().first_form(spec.content, plan.ends.reverse_type, *each.form);
  }
  const auto note = [&](column_role end, std::int32_t type) {
    if (!plan.ends.type || plan[end].empty()) return;
    // Unsigned ids may be too large for a number here.
    const std::optional<any_tensor> numbers = rows[plan[end]].numbers();
    if (holds_text(rows[plan[end]]) || (numbers && numbers->type() == dtype::uint64))
      into.names().note_text_ids(type);
  };
  note(column_role::source, plan.ends.source_type);
  note(column_role::target, plan.ends.target_type);
}

}  // namespace troupe::graph::internal
