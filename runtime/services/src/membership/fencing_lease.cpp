#include "services/membership/fencing_lease.hpp"

namespace troupe::detail {

void fencing_lease::on(endpoint from, const fencing_lease_wanted&) {
  // The head's lease never expires, because its workers end before any other head can start.
  if (known_.head == out_.self().node)
    return out_.send(from, fencing_lease_renewed{never.time_since_epoch()});
  out_.send(from, watch{});
  out_.send(from, fencing_lease_renewed{until_.time_since_epoch()});
  if (dependents_.insert(from).second && dependents_.size() == 1) ask();
}

void fencing_lease::on(endpoint from, const gone&) {
  dependents_.erase(from);
}

void fencing_lease::on(endpoint, const fencing_lease_tick&) {
  tick_.fired();
  if (!dependents_.empty()) ask();
}

void fencing_lease::ask() {
  tick_.arm();
  const deadline now = out_.machine_time();
  const fencing_lease_queried question{now.time_since_epoch()};
  const bool has_head = known_.head != node_id{};
  if (has_head) out_.send(service_at(known_.head, port::membership), question);
  if (!std::exchange(awaits_head_, true) && has_head) return;
  confirmations_.erase(confirmations_.begin(), confirmations_.lower_bound(now - fencing_lease_time));
  for (const node_id each : known_.members) out_.send(service_at(each, port::membership_agent), question);
}

void fencing_lease::on(endpoint from, const fencing_lease_queried& message) {
  if (known_.members.contains(from.node)) out_.send(from, fencing_lease_confirmed{message.asked_at});
}

void fencing_lease::on(endpoint from, const fencing_lease_confirmed& message) {
  const deadline asked_at{message.asked_at};
  if (from == service_at(from.node, port::membership)) {
    awaits_head_ = false;
    extend(asked_at);
  } else if (2 * ++confirmations_[asked_at] > known_.members.size()) {
    extend(asked_at);
  }
}

void fencing_lease::extend(deadline asked_at) {
  if (asked_at + fencing_lease_time <= until_) return;
  until_ = asked_at + fencing_lease_time;
  for (const endpoint each : dependents_) out_.send(each, fencing_lease_renewed{until_.time_since_epoch()});
}

}  // namespace troupe::detail
