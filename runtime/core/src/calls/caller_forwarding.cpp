// Sends a call early, while other far workers are making its arguments, and has those forward their results.

#include <fmt/core.h>

#include "core/calls/caller.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t forwarded_arguments_max = 16;

}  // namespace

bool caller::may_send_early(const pending_call& call, endpoint worker) const {
  // A fused call's retry would resume from a checkpoint, which may have been made of a value that was lost.
  if (call.sent_as > 0 || call.items || call.arguments_missing > forwarded_arguments_max ||
      !round_trips_.is_long(worker.node) || call.is_fused)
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
    // A producer's retry may give another value, and an actor's call cannot run again on that.
    if (call.actor && (producer->tries.max_retries > 0 || producer->queue->is_durable)) return false;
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
  const bool has_right_arguments = call.early->hash_balance == 0;
  if (has_right_arguments && !call.early->is_graph) return finish(call, std::move(*call.early->result));
  if (!has_right_arguments && call.tries.max_retries-- <= 0) {
    return finish(call, failed_with({failure_kind::object_lost,
                                     fmt::format("{} ran on an argument that was then lost with its worker, "
                                                 "and came out differently when it was made again",
                                                 call.label)}));
  }
  const std::unique_ptr<early_state> early = std::move(call.early);
  call.is_sent_ahead = false;
  --call.queue->calls_completed;
  if (has_right_arguments) return continue_call(call.shared_from_this(), early->result->content);
  call.queue->admit(call.shared_from_this());
  call.queue->advance(call.shared_from_this());
}

}  // namespace troupe::detail
