// A worker's part in forwarding: it passes results on, and keeps early calls until their arguments have come.

#include "core/calls/call_codec.hpp"
#include "core/calls/callee.hpp"

namespace troupe::detail {

void callee::on(endpoint from, const forwarding_wanted& message) {
  const object_id id{from, message.serial};
  const auto early = early_.find(id);
  served_call* const call = early != early_.end() && early->second.call ? &*early->second.call : find(id);
  if (call) return call->forward_to.push_back(message.target);
  forward(id, message.target);
}

// A stored result gets its lineage from the caller, and kept refs would keep their objects alive.
void callee::forward_result(served_call& call, const reply_message& reply) {
  const bool is_plain = reply.status == reply_status::finished && !reply.result.blob &&
                        reply.result.refs.empty() && !call.cancelled && has_fencing_lease();
  forwardable_ = is_plain ? std::pair{call.id(), reply.result} : std::pair<object_id, value>{};
  for (const forwarding_target& each : call.forward_to) forward(call.id(), each);
}

void callee::forward(const object_id& call, const forwarding_target& to) {
  result_forwarded message{{call.creator, to.serial}, to.position};
  if (forwardable_.first == call) message.result = forwardable_.second;
  objects_.send(to.worker, message);
}

void callee::on(endpoint, result_forwarded message) {
  early_call& early = early_[message.call];
  if (message.result) {
    early.arguments.emplace(message.position, std::move(*message.result));
  } else {
    early.is_hopeless = true;
  }
  advance_early(message.call);
}

void callee::advance_early(const object_id& id) {
  early_tick_.arm();
  early_call& early = early_.at(id);
  if (!early.call || (!early.is_hopeless && early.arguments.size() < early.call->header.forwarded)) return;
  early_call done = std::move(early_.extract(id).mapped());
  if (done.is_hopeless) return answer(*done.call, {.status = reply_status::returned});
  for (auto& [position, content] : done.arguments) {
    done.call->forwarded_hash += hash_of_forwarded(content);
    done.call->arguments.at(position) = std::move(content);
  }
  admit(std::move(*done.call));
}

void callee::on(endpoint, const early_calls_tick&) {
  early_tick_.fired();
  for (auto next = early_.begin(); next != early_.end();) {
    if (const auto each = next++; !std::exchange(each->second.is_old, true)) {
      early_tick_.arm();
    } else if (std::optional<served_call> call = std::move(early_.extract(each).mapped().call)) {
      answer(*call, {.status = reply_status::returned});
    }
  }
}

}  // namespace troupe::detail
