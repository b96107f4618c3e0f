
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/resources.hpp"
#include "core/calls/caller.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t calls_listed_max = 100;

std::string title_of(const pending_call& call) {
  const std::string site = call.site.text();
  return fmt::format("{} ({}{}{})", call.label, to_string(call.result->id), site.empty() ? "" : ", from ",
                     site);
}

}  // namespace

wait_point caller::point_for(const future_state& pending) const {
  if (pending.producer) return {wait_kind::result, objects_.out().self(), pending.producer->result->id};
  const endpoint source = pending.is_compiled_output ? objects_.out().self() : objects_.source_of(pending);
  // Without a source, another thread of this process must resolve the object.
  return source ? wait_point{wait_kind::result, source, pending.id}
                : wait_point{wait_kind::process, objects_.out().self()};
}

std::vector<wait_point> caller::points_for(std::span<const object> objects) const {
  std::vector<wait_point> points;
  for (auto each = objects.begin(); each != objects.end() && points.size() <= causes_followed_max; ++each) {
    if (!(*each)->is_resolved()) points.push_back(point_for(**each));
  }
  return points;
}

// Serials ascend in `unfinished_`, and a long chain of calls is followed from its newest call.
const pending_call* caller::unfinished(const object_id& result) const {
  if (unfinished_.empty()) return nullptr;
  const auto among = [&](auto first, auto last) -> const pending_call* {
    const auto found =
        std::find_if(first, last, [&](const pending_call& each) { return each.result->id == result; });
    return found == last ? nullptr : &*found;
  };
  return result.serial < std::midpoint(unfinished_.front().serial(), unfinished_.back().serial())
             ? among(unfinished_.begin(), unfinished_.end())
             : among(unfinished_.rbegin(), unfinished_.rend());
}

cause caller::cause_of(const object_id& result) const {
  if (const pending_call* const call = unfinished(result)) {
    cause found = cause_of(*call);
    found.has_hope = call->due != never;
    return std::move(found).cut();
  }
  if (const object held = objects_.find(result); held && !held->is_resolved())
    return {"", {point_for(*held)}};
  return {fmt::format("{} is not waiting for anything: it has ended, or never existed", to_string(result))};
}

cause caller::cause_of(const pending_call& call) const {
  const std::string title = title_of(call);
  if (call.awaits_graph())
    return {title + " waits for the graph that it returned", points_for({&call.continued->output, 1})};
  if (call.worker && call.is_ready())
    return {fmt::format("{} was sent to {}", title, detail::title_of(call.worker)),
            {{wait_kind::call, call.worker, call.result->id}}};

  std::vector<object> results;
  if (!call.is_ready()) {
    std::size_t first = 0;
    for (std::size_t position = 1; const argument& each : call.arguments) {
      if (each.awaited && !each.awaited->is_resolved()) results.push_back(each.awaited);
      if (results.size() == 1 && first == 0) first = position;
      ++position;
    }
    if (results.empty() && call.after)
      return {title + " waits for a call that it is to run after", points_for(*call.after)};
    return {results.size() == 1 ? fmt::format("{} waits for its argument {}", title, first)
                                : fmt::format("{} waits for {} of its arguments", title, results.size()),
            points_for(results)};
  }

  std::vector<wait_point> points;
  call.queue->add_blockers(call, points, results);
  if (points.empty()) return {title + " waits behind an earlier call to the same actor", points_for(results)};
  wait_point& first = points.front();
  if (first.kind == wait_kind::room) first = call.origin.job.room_for(objects_.out().self(), first.needs);
  const std::string reason = first.kind == wait_kind::room    ? "for " + resource_set{first.needs}.describe()
                             : first.kind == wait_kind::actor ? "for its actor to start"
                                                              : "its turn at a busy actor";
  return {title + " waits " + reason, points};
}

process_activity caller::activity(endpoint job) const {
  process_activity found;
  const std::int64_t now_ns = wall_clock_ns();
  for (const pending_call& each : unfinished_) {
    if (job && each.origin.job.program != job) continue;
    if (found.unfinished.size() == calls_listed_max) break;
    found.unfinished.push_back({each.result->id, std::string{each.label},
                                !each.is_ready() ? "waiting"
                                : each.worker    ? "sent"
                                                 : "queued",
                                each.submitted_ns > 0 ? now_ns - each.submitted_ns : 0});
  }
  found.unfinished_count =
      found.unfinished.size() < calls_listed_max ? found.unfinished.size() : unfinished_.size();
  return found;
}

}  // namespace troupe::detail
