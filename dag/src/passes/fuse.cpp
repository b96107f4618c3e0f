// A chain of tasks becomes one call. It must start as soon as its first part could have, so no later part may
// wait for anything that the first does not, except the execution's inputs.

#include <algorithm>
#include <unordered_map>

#include "binding/work.hpp"
#include "binding/written_call.hpp"
#include "passes/fused_call.hpp"
#include "passes/passes.hpp"
#include "passes/rewriter.hpp"

namespace troupe::detail::dag {
namespace {

/// Bounds the message that starts a fused call, and the work that a retry repeats.
constexpr std::size_t parts_max = 1000;

using chain = std::vector<vertex_index>;

bool may_be_pending(const vertex& source) {
  if (source.kind != vertex_kind::constant) return is_call(source.kind);
  return work_of(source).folded_calls || work_of(source).what.arguments.front().awaited;
}

/// Why `next` cannot follow the chain, or empty if it can.
std::string_view obstacle(const graph& whole, const chain& links, const vertex& next) {
  const vertex& first = whole.vertices[links.front()];
  if (is_cached(first)) return "is cached";
  if (is_cached(next)) return "has a reader that is cached";
  if (!work_of(next).gathered_into.empty()) return "has a reader that takes a container of nodes";
  if (work_of(first).what.needs != work_of(next).what.needs) return "has other resources than its reader";
  if (work_of(first).what.tries != work_of(next).what.tries) return "has other retry options than its reader";
  const auto would_delay = [&](const edge& input) {
    return input.from != links.back() && may_be_pending(whole.vertices[input.from]) &&
           std::ranges::count(first.inputs, input.from, &edge::from) == 0;
  };
  const auto is_new_ref = [&](const argument& given) {
    return given.awaited &&
           std::ranges::count(work_of(first).what.arguments, given.awaited, &argument::awaited) == 0;
  };
  if (std::ranges::any_of(next.inputs, would_delay) ||
      std::ranges::any_of(work_of(next).what.arguments, is_new_ref)) {
    return "has a reader that waits for another result too";
  }
  return links.size() == parts_max ? "ends a chain that is as long as one can be" : "";
}

/// For each vertex, the chain that ends with it. Empty for a vertex that is an earlier part of a chain.
std::vector<chain> find_chains(const graph& whole, near_misses& missed) {
  const std::vector<std::vector<vertex_index>> readers = readers_in(whole);
  const auto is_task = [&](vertex_index index) { return whole.vertices[index].kind == vertex_kind::task; };
  const std::vector<bool> is_ordered = find_ordered(whole);
  std::vector<chain> chains(readers.size());
  for (vertex_index index = 0; index < chains.size(); ++index) {
    chains[index].push_back(index);
    if (!is_task(index) || index == whole.root || std::ranges::none_of(readers[index], is_task)) continue;
    const vertex_index reader = readers[index].front();
    const std::string_view reason = readers[index].size() > 1 ? "has several readers"
                                    : is_ordered[index]       ? is_ordered_reason
                                    : is_ordered[reader]
                                        ? "has a reader that is ordered by `after`"
                                        : obstacle(whole, chains[index], whole.vertices[reader]);
    if (reason.empty())
      chains[reader] = std::exchange(chains[index], {});
    else
      missed.push_back(not_done("fused", whole.vertices[index], reason));
  }
  return chains;
}

vertex fused(const graph& whole, const chain& links) {
  const vertex& last = whole.vertices[links.back()];
  vertex made{.name = last.name, .source = last.source, .function = function_of(fused_function).short_name};
  work job{.what = work_of(last).what, .has_heavy_result = work_of(last).has_heavy_result};
  job.what.function = fused_function;
  job.what.is_fused = true;
  std::vector<argument>& arguments = job.what.arguments = {{encode(0)}, {}, {}};

  std::vector<fused_part> parts;
  std::vector<std::string> functions;
  std::unordered_map<vertex_index, std::uint32_t> positions;  // Of the fused call's inputs.
  for (std::size_t link = 0; link < links.size(); ++link) {
    const vertex& next = whole.vertices[links[link]];
    const work& own = work_of(next);
    fused_part& part = parts.emplace_back(fused_part{.function = own.what.function,
                                                     .pure = own.pure,
                                                     .retries_exceptions = own.what.tries.retry_exceptions});
    std::vector<const edge*> edges(own.what.arguments.size());
    for (const edge& input : next.inputs) edges[input.position] = &input;
    for (std::uint32_t position = 0; position < edges.size(); ++position) {
      const edge* const input = edges[position];
      if (input && link > 0 && input->from == links[link - 1]) {
        part.arguments.push_back(previous_result_position);
      } else if (input && positions.contains(input->from)) {
        part.arguments.push_back(positions[input->from]);
      } else {
        part.arguments.push_back(static_cast<std::uint32_t>(arguments.size()));
        arguments.push_back(own.what.arguments[position]);
        if (input) made.inputs.emplace_back(*input).position = positions[input->from] = part.arguments.back();
      }
    }
    inherit_origins(made, next);
    made.parts.push_back(next.name);
    functions.push_back(next.function);
  }
  arguments[parts_position] = {encode(parts, large_values::on_heap)};
  made.detail = written_sequence(functions);
  set_work(made, std::move(job));
  return made;
}

}  // namespace

std::optional<graph> fuse(const graph& before, near_misses& missed) {
  const std::vector<chain> chains = find_chains(before, missed);
  if (std::ranges::none_of(chains, &chain::empty)) return std::nullopt;

  rewriter out{before};
  for (vertex_index index = 0; index < chains.size(); ++index) {
    if (chains[index].size() == 1) out.keep(index);
    if (chains[index].size() > 1) out.replace(index, fused(before, chains[index]));
  }
  return std::move(out).finish();
}

}  // namespace troupe::detail::dag
