#include "passes/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cstdlib>
#include <mutex>
#include <ostream>
#include <set>

#include "binding/work.hpp"

namespace troupe::detail::dag {
namespace {

constexpr const char* disabling_variable = "TROUPE_DISABLE_PASSES";
constexpr const char* cache_pass_name = "cache";
constexpr std::size_t name_size_max = 60;
constexpr std::array<std::string_view, 6> reserved_names{"all",      "built",    "optimized",
                                                         "compiled", "executed", "report"};

std::vector<graph_pass> dag_passes(destination goal = {}) {
  return {{"merge_duplicates", merge_duplicates},
          {cache_pass_name, defer_cache},
          {"fold_constants", std::bind_front(fold_constants, goal)},
          {"prune", prune},
          {"fuse", fuse},
          {"place", place}};
}

struct open_scope {
  const optimize_scope* owner;
  optimize_options options;
  std::string key;
};

thread_local std::vector<open_scope> scopes;
std::atomic<std::uint64_t> scopes_with_passes = 0;

std::string_view disabled_in_environment() {
  const char* const names = std::getenv(disabling_variable);
  return names ? names : "";
}

void add_user_passes(std::vector<graph_pass>& passes, const std::vector<pass>& written) {
  for (const pass& each : written) {
    const auto is_plain = [](char c) {
      return is_identifier_character(c) && static_cast<unsigned char>(c) < 128;
    };
    if (each.name.empty() || each.name.size() > name_size_max || !std::ranges::all_of(each.name, is_plain)) {
      throw input_error{fmt::format("a pass's name is 1 to {} letters, digits and underscores, not '{}'",
                                    name_size_max, each.name)};
    }
    if (!each.rewrite) throw input_error{fmt::format("the pass {} has no function", each.name)};
    passes.push_back({each.name, std::bind_front(apply_user_pass, each)});
  }
}

void require_distinct_names(const std::vector<graph_pass>& passes) {
  std::set<std::string_view> taken{reserved_names.begin(), reserved_names.end()};
  for (const graph_pass& each : passes) {
    if (!taken.insert(each.name).second)
      throw input_error{
          fmt::format("a pass cannot be named {}: a stage or another pass has that name", each.name)};
  }
}

/// Returns whether a pass of that name exists.
bool disable(std::vector<graph_pass>& passes, std::string_view name, std::string_view by) {
  bool is_known =
      std::ranges::count(dataset_passes, name) + std::ranges::count(dag_passes(), name, &graph_pass::name) >
      0;
  for (graph_pass& each : passes) {
    if (name != "all" && name != each.name) continue;
    is_known = true;
    if (each.disabled_by.empty()) each.disabled_by = by;
  }
  return is_known;
}

std::string no_such_pass(std::string_view name, const std::vector<graph_pass>& passes) {
  std::vector<std::string_view> names(passes.size());
  std::ranges::transform(passes, names.begin(), &graph_pass::name);
  const auto add_missing = [&](std::string_view known) {
    if (std::ranges::count(names, known) == 0) names.push_back(known);
  };
  const std::vector<graph_pass> built_in = dag_passes();
  for (const graph_pass& each : built_in) add_missing(each.name);
  std::ranges::for_each(dataset_passes, add_missing);
  return fmt::format("there is no pass '{}' to disable; the passes are {}", name, fmt::join(names, ", "));
}

void disable_all(std::vector<graph_pass>& passes, const std::vector<std::string>& names,
                 std::string_view by) {
  for (const std::string& name : names) {
    if (!disable(passes, name, by)) throw input_error{no_such_pass(name, passes)};
  }
}

/// An unknown name only gets a warning, since it may name a pass of another plan.
void disable_by_environment(std::vector<graph_pass>& passes) {
  static std::mutex mutex;
  static std::set<std::string> warned_of;
  std::vector<std::string> names;
  boost::split(names, disabled_in_environment(), boost::is_any_of(", \t"));
  for (const std::string& name : names) {
    if (name.empty() || disable(passes, name, disabling_variable)) continue;
    const std::scoped_lock lock{mutex};
    if (warned_of.insert(name).second)
      fmt::print(stderr, "troupe: {}: {}\n", disabling_variable, no_such_pass(name, passes));
  }
}

}  // namespace

std::vector<graph_pass> passes_for(const optimize_options& options, destination goal) {
  std::vector<graph_pass> passes;
  for (const open_scope& each : scopes) add_user_passes(passes, each.options.passes);
  add_user_passes(passes, options.passes);
  std::ranges::move(dag_passes(goal), std::back_inserter(passes));
  require_distinct_names(passes);

  apply_settings(passes, options.disable);
  return passes;
}

void apply_settings(std::vector<graph_pass>& passes, const std::vector<std::string>& names) {
  disable_all(passes, names, "option");
  // A scope's names were checked when it began.
  for (const open_scope& each : scopes) {
    for (const std::string& name : each.options.disable) disable(passes, name, "scope");
  }
  disable_by_environment(passes);
}

history run_dag_passes(graph built, std::vector<graph_pass> passes,
                       std::optional<std::span<const argument>> inputs) {
  const auto cache = std::ranges::find(passes, cache_pass_name, &graph_pass::name);
  if (std::ranges::none_of(built.vertices, [](const vertex& each) { return is_cached(each); })) {
    passes.erase(cache);
  } else if (inputs) {
    cache->run = std::bind_front(use_cache, *inputs);
  }
  return run_passes(std::move(built), passes);
}

bool uses_cache(const history& stages) {
  return std::ranges::any_of(stages.passes, [](const history::pass& each) {
    return each.report.name == cache_pass_name && each.report.status != pass_status::disabled;
  });
}

bool has_user_passes() {
  return std::ranges::any_of(scopes, [](const open_scope& each) { return !each.options.passes.empty(); });
}

std::string ambient_settings_key() {
  std::string key{disabled_in_environment()};
  for (const open_scope& each : scopes) key += each.key;
  return key;
}

}  // namespace troupe::detail::dag

namespace troupe {

using namespace detail::dag;

optimize_scope::optimize_scope(optimize_options options) {
  static_cast<void>(passes_for(options));
  // Functions cannot be compared, so a scope with user-defined passes gets a unique key.
  std::string key = fmt::format("\n{} {}", options.passes.empty() ? 0 : ++scopes_with_passes,
                                fmt::join(options.disable, ","));
  scopes.push_back({this, std::move(options), std::move(key)});
}

optimize_scope::~optimize_scope() {
  std::erase_if(scopes, [&](const open_scope& each) { return each.owner == this; });
}

pass_settings passes_in_force(const optimize_options& options) {
  pass_settings settings;
  for (const graph_pass& each : passes_for(options)) settings.passes.push_back({each.name, each.disabled_by});
  return settings;
}

std::ostream& operator<<(std::ostream& out, const pass_settings& settings) {
  for (const auto& [name, disabled_by] : settings.passes) {
    out << name << (disabled_by.empty() ? ": enabled" : ": disabled by ") << disabled_by << '\n';
  }
  return out;
}

}  // namespace troupe
