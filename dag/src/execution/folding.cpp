#include "execution/folding.hpp"

#include <mutex>

#include "binding/work.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::detail::dag {
namespace {

/// Guards every `cached_result`, so that two graphs that share a call cannot both start it.
std::mutex cache_mutex;

object cached_for(const vertex& folded, std::uint64_t session) {
  const std::shared_ptr<cached_result>& cached = work_of(folded).folded;
  return cached && cached->session == session && !has_failed(cached->result) ? cached->result : nullptr;
}

/// Returns a value for each `wanted` vertex of `calls`, starting the calls that are not cached.
std::vector<argument> evaluate(const graph& calls, std::vector<bool> wanted, sharing state,
                               constant_store& constants) {
  const std::uint64_t session = session_id();
  std::vector<argument> values(calls.vertices.size());
  for (std::size_t index = values.size(); index-- > 0;) {
    if (!wanted[index]) continue;
    if (state == sharing::shared) values[index].awaited = cached_for(calls.vertices[index], session);
    if (values[index].awaited) continue;
    for (const edge& input : calls.vertices[index].inputs) wanted[input.from] = true;
  }

  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!wanted[index] || values[index].awaited) continue;
    const vertex& next = calls.vertices[index];
    call what = work_of(next).what;
    for (argument& each : what.arguments) each = constants.shared(each);
    for (const edge& input : next.inputs) what.arguments[input.position] = values[input.from];
    values[index] = next.kind == vertex_kind::constant ? what.arguments.front()
                                                       : argument{.awaited = submit_shared(std::move(what))};
  }
  return values;
}

}  // namespace

std::vector<object> evaluate_folded(const graph& dag, sharing state, constant_store& constants) {
  std::vector<object> results(dag.vertices.size());
  std::vector<std::size_t> folded;
  for (std::size_t index = 0; const vertex& each : dag.vertices) {
    if (each.kind == vertex_kind::constant && work_of(each).folded_calls) folded.push_back(index);
    ++index;
  }
  if (folded.empty()) return results;

  // The folding pass runs once, so all folded constants share one graph of calls.
  const graph& calls = *work_of(dag.vertices[folded.front()]).folded_calls;
  std::vector<bool> wanted(calls.vertices.size());
  for (const std::size_t index : folded) wanted[work_of(dag.vertices[index]).folded_call] = true;

  const std::scoped_lock lock{cache_mutex};
  const std::vector<argument> values = evaluate(calls, std::move(wanted), state, constants);
  for (const std::size_t index : folded) {
    const vertex_index call = work_of(dag.vertices[index]).folded_call;
    results[index] = values[call].awaited;
    if (state == sharing::shared) *work_of(calls.vertices[call]).folded = {session_id(), results[index]};
  }
  return results;
}

}  // namespace troupe::detail::dag
