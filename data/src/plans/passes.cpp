// The passes over dataset plans. None changes a row, a block's bounds or a draw, except that a join may find
// a side small enough to broadcast once it has fewer columns.

#include <fmt/format.h>

#include <algorithm>

#include "batches/tables.hpp"
#include "plans/column_needs.hpp"
#include "plans/plan.hpp"

namespace troupe::detail::datasets {
namespace {

using dag::graph;
using dag::near_misses;
using dag::vertex;
using dag::vertex_index;

/// A plan being rewritten. Each vertex has one reader, so neighbours can be swapped or merged.
class rewriting {
public:
  explicit rewriting(graph before) : plan_{std::move(before)}, is_gone_(plan_.vertices.size()) {}

  vertex_index size() const { return static_cast<vertex_index>(plan_.vertices.size()); }
  vertex& operator[](vertex_index index) { return plan_.vertices[index]; }
  vertex& input_of(vertex_index index) { return plan_.vertices[input_index(index)]; }

  /// Swaps the vertex with its input, and returns its new index.
  vertex_index move_up(vertex_index index) {
    const vertex_index above = input_index(index);
    std::swap(plan_.vertices[index], plan_.vertices[above]);
    std::swap(plan_.vertices[index].inputs, plan_.vertices[above].inputs);
    has_changed_ = true;
    return above;
  }

  /// `successor` takes the place of the vertex and of its input.
  void merge(vertex_index index, vertex successor) {
    const vertex_index above = input_index(index);
    successor.origins.clear();
    dag::inherit_origins(successor, plan_.vertices[above]);
    dag::inherit_origins(successor, plan_.vertices[index]);
    successor.inputs = plan_.vertices[above].inputs;
    plan_.vertices[index] = std::move(successor);
    is_gone_[above] = has_changed_ = true;
  }

  std::optional<graph> finish() && {
    if (!has_changed_) return std::nullopt;
    graph after{plan_.title};
    std::vector<vertex_index> moved_to(size());
    for (vertex_index index = 0; index < size(); ++index) {
      if (is_gone_[index]) continue;
      for (dag::edge& input : plan_.vertices[index].inputs) input.from = moved_to[input.from];
      moved_to[index] = after.add(std::move(plan_.vertices[index]));
    }
    return after;
  }

private:
  vertex_index input_index(vertex_index index) const { return plan_.vertices[index].inputs.front().from; }

  graph plan_;
  std::vector<bool> is_gone_;
  bool has_changed_ = false;
};

template <class Action>
const Action* action_in(const vertex& step) {
  return operation_in<mapping>(step) ? std::get_if<Action>(&stage_of(step).steps.front().action) : nullptr;
}

near_miss blocked(std::string_view verb, const vertex& left, const vertex& obstacle,
                  std::string_view reason) {
  return {left.name, fmt::format("not {}: `{}` {}", verb, obstacle.name, reason)};
}

std::optional<graph> push_down_limits(const graph& before, near_misses& missed) {
  const auto keeps_rows = [](const vertex& step) {
    const auto* map = action_in<mapper>(step);
    if (map) return map->kind == map_kind::rows && !stage_of(step).steps.front().rules.skips_errors;
    return action_in<keep_columns>(step) || action_in<compute_column>(step);
  };
  rewriting plan{before};
  for (vertex_index index = 0; index < plan.size(); ++index) {
    if (!operation_in<limiting>(plan[index])) continue;
    vertex_index at = index;
    while (keeps_rows(plan.input_of(at))) at = plan.move_up(at);
    if (operation_in<mapping>(plan.input_of(at)))
      missed.push_back(blocked("pushed down", plan[at], plan.input_of(at), "may change the number of rows"));
  }
  return std::move(plan).finish();
}

bool needs_only(const vertex& step, const std::vector<std::string>& columns) {
  if (const auto* sort = operation_in<sorting>(step)) {
    return std::ranges::all_of(
        sort->keys, [&](const data::sort_key& key) { return std::ranges::count(columns, key.column) > 0; });
  }
  if (const auto* window = operation_in<windowing>(step)) return !window->is_in_bytes;
  return operation_in<limiting>(step) || operation_in<repartitioning>(step) || operation_in<shuffling>(step);
}

const file_source* table_source_in(const vertex& step) {
  const auto* files = operation_in<file_source>(step);
  return files && is_table(*files) && !files->wanted.no_rows.columns().empty() ? files : nullptr;
}

/// The source, reading only those columns, if it is one that can.
std::optional<vertex> narrowed(vertex source, const std::vector<std::string>& columns) {
  const file_source* const files = table_source_in(source);
  if (!files) return std::nullopt;
  source.detail += fmt::format("\nonly {}", fmt::join(columns, ", "));
  set_stage(source, {datasets::narrowed(*files, columns)});
  return source;
}

/// Returns whether any source had a column that nothing reads.
bool drop_unread_columns(graph& plan) {
  bool has_changed = false;
  for (vertex_index index = 0; const column_need& need : column_needs(plan)) {
    vertex& step = plan.vertices[index++];
    const file_source* const files = table_source_in(step);
    if (!files || !need) continue;
    const std::vector<std::string> all = names_in(files->wanted.no_rows);
    std::vector<std::string> read = all;
    std::erase_if(read, [&](const std::string& name) { return !need->contains(name); });
    if (read.empty()) read = {all.front()};
    if (read == all) continue;
    step = *narrowed(step, read);
    has_changed = true;
  }
  return has_changed;
}

std::optional<graph> push_down_columns(const graph& before, near_misses& missed) {
  rewriting plan{before};
  for (vertex_index index = 0; index < plan.size(); ++index) {
    const auto* kept = action_in<keep_columns>(plan[index]);
    if (!kept) continue;
    vertex_index at = index;
    while (needs_only(plan.input_of(at), kept->names)) at = plan.move_up(at);
    const vertex& above = plan.input_of(at);
    if (auto source = narrowed(above, kept->names)) {
      plan.merge(at, std::move(*source));
    } else if (action_in<mapper>(above) || operation_in<sorting>(above)) {
      missed.push_back(blocked("pushed down", plan[at], above, "may need the other columns"));
    }
  }
  const std::optional<graph> moved = std::move(plan).finish();
  graph after = moved.value_or(before);
  return drop_unread_columns(after) ? std::optional{std::move(after)} : moved;
}

/// The filter stays, since a reader only skips the files and row groups in which no row can match.
std::optional<graph> push_down_filters(const graph& before, near_misses& missed) {
  std::optional<graph> after;
  for (const vertex& step : before.vertices) {
    const auto* filter = action_in<filter_rows>(step);
    if (!filter) continue;
    const std::vector<std::string> used = columns_used(filter->condition.terms);
    const auto leaves_them = [&](const vertex& above) {
      const auto* computed = action_in<compute_column>(above);
      return computed ? std::ranges::count(used, computed->name) == 0
                      : action_in<keep_columns>(above) || action_in<filter_rows>(above);
    };
    vertex_index at = step.inputs.front().from;
    while (leaves_them(before.vertices[at])) at = before.vertices[at].inputs.front().from;
    const file_source* const files = table_source_in((after ? *after : before).vertices[at]);
    if (!files) {
      if (!before.vertices[at].inputs.empty())
        missed.push_back(blocked("pushed down", step, before.vertices[at], "lies between it and the reader"));
    } else if (!files->partitions.empty() || reads_parquet(before.vertices[at])) {
      file_source fewer = *files;
      fewer.wanted.filters.push_back(filter->condition);
      vertex& source = (after ? *after : after.emplace(before)).vertices[at];
      source.detail += "\nwhere " + filter->condition.text;
      set_stage(source, {std::move(fewer)});
    }
  }
  return after;
}

std::vector<std::string> parts_of(const vertex& step) {
  return step.parts.empty() ? std::vector{step.name} : step.parts;
}

std::optional<graph> fuse_maps(const graph& before, near_misses& missed) {
  rewriting plan{before};
  for (vertex_index index = 0; index < plan.size(); ++index) {
    const vertex& next = plan[index];
    const auto* map = operation_in<mapping>(next);
    if (!map) continue;
    const vertex& above = plan.input_of(index);
    const auto* earlier = operation_in<mapping>(above);
    if (!earlier && !operation_in<shuffling>(above) && !operation_in<sorting>(above) &&
        !operation_in<grouping>(above) && !operation_in<joining>(above))
      continue;

    if (map->actors > 0 || (earlier && earlier->actors > 0)) {
      missed.push_back(blocked("fused", next, map->actors > 0 ? next : above, "runs on a pool of actors"));
    } else if (map->batch_size) {
      missed.push_back(blocked("fused", next, next, "has a batch size of its own"));
    } else if (map->needs != (earlier ? earlier->needs : demand{})) {
      missed.push_back(blocked("fused", next, above, "has other resources"));
    } else {
      vertex fused = next;
      fused.parts = parts_of(above);
      fused.parts.push_back(next.name);
      fused.detail = fmt::to_string(fmt::join(fused.parts, ", "));
      stage work = stage_of(above);
      work.steps.push_back(stage_of(next).steps.front());
      set_stage(fused, std::move(work));
      plan.merge(index, std::move(fused));
    }
  }
  return std::move(plan).finish();
}

}  // namespace

dag::history optimized(const plan& built) {
  const auto [limits, columns, filters, maps] = dag::dataset_passes;
  std::vector<dag::graph_pass> passes{{std::string{limits}, push_down_limits},
                                      {std::string{columns}, push_down_columns},
                                      {std::string{filters}, push_down_filters},
                                      {std::string{maps}, fuse_maps}};
  dag::apply_settings(passes, built.options.disable);
  return dag::run_passes(built.graph, passes);
}

}  // namespace troupe::detail::datasets
