// Sends a call early, while other far workers are making its arguments, and has those forward their results.

#include <fmt/core.h>

#include "core/calls/caller.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t forwarded_arguments_max = 16;

bool is_missing(const argument& given) {
  return given.awaited && !given.awaited->is_resolved();
}

/// Its retry would resume from a checkpoint, which may have been made of a forwarded value that was lost.
bool is_fused(const pending_call& call) {
  // No argument but the place for a checkpoint is empty.
  constexpr std::size_t position = fused_stage_sink::checkpoint_position;
  return call.arguments.size() > position && !call.arguments[position].awaited &&
         call.arguments[position].constant.size == 0;
}

}  // namespace

bool caller::may_send_early(const pending_call& call, endpoint worker) const {
  if (call.sent_as > 0 || call.items || call.arguments_missing > forwarded_arguments_max ||
      !round_trips_.is_long(worker.node) || is_fused(call))
    return false;
  std::size_t forwarded = 0;
  for (const argument& each : call.arguments) {
    // A lost argument can be recovered only for a call that has all the others.
    if (value_of(each).lineage) return false;
    if (!is_missing(each)) continue;
    // A worker knows nothing of deadlines, and would forward a result that its caller has given up.
    const pending_call* const producer = each.awaited->producer;
    if (!producer || !producer->worker || producer->worker.node == objects_.out().self().node ||
        producer->items || producer->due != never)
      return false;
    ++forwarded;
  }
  return forwarded == call.arguments_missing;
}

void caller::ask_for_forwarding(const pending_call& call) {
  for (std::uint32_t position = 0; const argument& each : call.arguments) {
    if (is_missing(each)) {
      const pending_call& producer = *each.awaited->producer;
      objects_.out().send(producer.worker,
                          forwarding_wanted{producer.serial(), {call.worker, call.serial(), position}});
    }
    ++position;
  }
}

// A producer that died after forwarding has been retried, and may have given the caller another value.
void caller::finish_early(pending_call& call) {
  if (call.early->hash_balance == 0) return finish(call, std::move(*call.early->result));
  // Later calls may have run on an actor since.
  if (call.actor || call.tries.max_retries-- <= 0) {
    return finish(call, failed_with({failure_kind::object_lost,
                                     fmt::format("{} ran on an argument that was then lost with its worker, "
                                                 "and came out differently when it was made again",
                                                 call.label)}));
  }
  call.early.reset();
  call.is_sent_ahead = false;
  --call.queue->early_results;
  call.queue->admit(call.shared_from_this());
  call.queue->advance(call.shared_from_this());
}

}  // namespace troupe::detail
