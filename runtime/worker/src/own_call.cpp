#include "worker/own_call.hpp"

#include "session.hpp"

namespace troupe::detail {

call_facts facts_of_own_call() {
  const auto active = current_session();
  const event_loop::guard held = active->enter();
  call_facts facts{to_string(active->self())};
  if (!this_call)
    return facts.actor = active->role ? active->role->served().latest_actor() : object_id{}, facts;
  facts.call = to_string(this_call->id());
  facts.function = this_call->name();
  facts.actor = this_call->box->actor;
  return facts;
}

void interrupt_tasks_with(int signal) {
  interrupting_signal = signal;
}

bool begin_winding_up() {
  if (!is_call_cancelled() || this_call->header.actor) return false;
  const event_loop::guard held = current_session()->threads.lock();
  return this_call->is_winding_up = true;
}

}  // namespace troupe::detail
