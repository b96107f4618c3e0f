
#include <algorithm>
#include <unordered_set>

#include "core/calls/caller.hpp"

namespace troupe::detail {
namespace {

/// This runs under the process's lock, once a second for each wait.
constexpr std::size_t calls_followed_max = 10'000;

void add_awaited(const pending_call& call, std::vector<object>& unseen) {
  for (const argument& each : call.arguments) {
    if (each.awaited) unseen.push_back(each.awaited);
  }
  if (call.after) unseen.insert(unseen.end(), call.after->begin(), call.after->end());
}

}  // namespace

std::optional<blockage> caller::blockage_of(std::span<const object> objects) const {
  blockage held_up;
  std::vector<object> unseen;
  std::ranges::copy_if(objects, std::back_inserter(unseen),
                       [](const object& each) { return !each->is_resolved(); });
  std::unordered_set<const future_state*> seen;
  while (!unseen.empty()) {
    const object next = std::move(unseen.back());
    unseen.pop_back();
    if (next->is_resolved() || !seen.insert(next.get()).second) continue;
    const pending_call* const call = next->producer;
    if (seen.size() > calls_followed_max || (call && call->due != never)) return {};

    if (!call) {
      const endpoint source = next->is_compiled_output ? objects_.out().self() : objects_.source_of(*next);
      if (!source) return {};
      held_up.blockers.push_back({wait_kind::result, source, next->id});
    } else if (call->awaits_graph()) {
      unseen.push_back(call->continued->output);
    } else if (call->worker && call->is_ready()) {
      held_up.blockers.push_back({wait_kind::call, call->worker, call->result->id});
    } else if (call->is_ready()) {
      call->queue->add_blockers(*call, held_up.blockers, unseen);
    } else {
      add_awaited(*call, unseen);
    }
  }
  const auto repeats = std::ranges::unique(held_up.blockers);
  held_up.blockers.erase(repeats.begin(), repeats.end());
  return held_up.blockers.empty() ? std::nullopt : std::optional{std::move(held_up)};
}

thread_token caller::reader_of_full_stream(std::uint64_t serial) const {
  const auto sent = in_flight_.find(serial);
  if (sent == in_flight_.end() || sent->second->is_settled() || sent->second->due != never) return nullptr;
  const item_slots* const slots = sent->second->items.get();
  return slots && slots->reader && slots->waiting.empty() ? slots->reader->load() : nullptr;
}

}  // namespace troupe::detail
