#include "plans/column_needs.hpp"

#include "batches/ordering.hpp"

namespace troupe::detail::datasets {
namespace {

/// From what is read of an operator's result, to what it reads of its inputs.
struct need_tracer {
  column_need and_also(const std::vector<std::string>& names) const {
    column_need more = after;
    if (more) more->insert(names.begin(), names.end());
    return more;
  }

  column_need operator()(const keep_columns& step) const {
    return std::set(step.names.begin(), step.names.end());
  }
  column_need operator()(const filter_rows& step) const {
    return and_also(columns_used(step.condition.terms));
  }
  column_need operator()(const compute_column& step) const {
    return and_also(columns_used(step.value.terms));
  }
  column_need operator()(const count_rows&) const { return std::set<std::string>{}; }
  column_need operator()(const sorting& step) const { return and_also(names_of(step.keys)); }
  column_need operator()(const windowing& step) const { return step.is_in_bytes ? column_need{} : after; }

  column_need operator()(const grouping& step) const {
    column_need read = need_tracer{std::set<std::string>{}}.and_also(names_of(step.keys));
    for (const data::aggregate& result : step.results) {
      if (result.what == data::aggregate::kind::own) return std::nullopt;
      read->insert(result.column);
    }
    return read;
  }

  /// A column that both sides have is read from both, so that it keeps its suffix.
  column_need operator()(const joining& step) const {
    std::vector<std::string> names = step.keys;
    names.insert(names.end(), step.options.right_keys.begin(), step.options.right_keys.end());
    for (const std::string& name : after.value_or(std::set<std::string>{})) {
      for (const std::string& suffix : {step.options.left_suffix, step.options.right_suffix}) {
        if (name.ends_with(suffix)) names.push_back(name.substr(0, name.size() - suffix.size()));
      }
    }
    return and_also(names);
  }

  template <class Other>
  column_need operator()(const Other&) const {
    constexpr bool passes_rows_on = std::same_as<Other, keep_fraction> || std::same_as<Other, limiting> ||
                                    std::same_as<Other, repartitioning> || std::same_as<Other, shuffling> ||
                                    std::same_as<Other, repetition>;
    return passes_rows_on ? after : std::nullopt;
  }

  column_need after;
};

}  // namespace

std::vector<column_need> column_needs(const dag::graph& plan) {
  std::vector<column_need> needs(plan.vertices.size());
  for (std::size_t index = needs.size(); index-- > 0;) {
    const stage& work = stage_of(plan.vertices[index]);
    const need_tracer tracer{needs[index]};
    for (const dag::edge& input : plan.vertices[index].inputs)
      needs[input.from] =
          work.steps.empty() ? std::visit(tracer, work.what) : std::visit(tracer, work.steps.front().action);
  }
  return needs;
}

}  // namespace troupe::detail::datasets
