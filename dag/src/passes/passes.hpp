#pragma once

// The passes over DAGs. Each takes linear time, and returns nothing if it leaves the graph unchanged.

#include <optional>
#include <string_view>

#include "troupe/detail/dag/history.hpp"
#include "troupe/pass.hpp"

namespace troupe::detail::dag {

enum class destination : std::uint8_t {
  scheduled,
  compiled,
  returned,  ///< By a task, so it runs once.
};

std::optional<graph> apply_user_pass(const pass& written, const graph& before, near_misses& missed);
std::optional<graph> merge_duplicates(const graph& before, near_misses& missed);
/// For one execution, which has these inputs.
std::optional<graph> use_cache(std::span<const argument> inputs, const graph& before, near_misses& missed);
/// Takes the place of `use_cache` outside an execution.
std::optional<graph> defer_cache(const graph& before, near_misses& missed);
std::optional<graph> fold_constants(destination goal, const graph& before, near_misses& missed);
std::optional<graph> prune(const graph& before, near_misses& missed);
std::optional<graph> fuse(const graph& before, near_misses& missed);
std::optional<graph> place(const graph& before, near_misses& missed);

/// The compiled stage, in which every task has an actor to run it. Throws `input_error` for an option that
/// only the scheduler can honour.
graph host_tasks(const graph& optimized);

/// Whether the call's host would keep a GPU or a custom resource from all other calls.
bool needs_lasting_resources(const vertex& call);

/// Such as "not folded: `matmul` is not marked pure", from `folded` and `is not marked pure`.
near_miss not_done(std::string_view verb, const vertex& left, std::string_view reason);

/// The reason why passes must assume that a call has effects.
std::string_view impurity_of(const vertex& call);

/// For each vertex, whether an `after` edge begins or ends there. Such a call must remain a separate call.
std::vector<bool> find_ordered(const graph& whole);
inline constexpr std::string_view is_ordered_reason = "is ordered by `after`";

/// For each vertex, the vertices that read its value, distinct and in order.
std::vector<std::vector<vertex_index>> readers_in(const graph& whole);

}  // namespace troupe::detail::dag
