
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "core/waits/status_note.hpp"
#include "core/waits/wait_list.hpp"

namespace troupe::detail {
namespace {

/// Generous, because the user did not ask, and a machine that is merely overloaded must not raise an alarm.
constexpr auto unasked_wait_limit = 30s;

std::string time_since(std::int64_t wall_ns) {
  return duration_text(std::chrono::nanoseconds{wall_clock_ns() - wall_ns});
}

std::string with_notes(std::string sentence) {
  for (const std::string& note : status_note::all()) sentence += "; " + note;
  return sentence;
}

const served_call* call_or_batch_of(const callee& served, const object_id& id) {
  for (const served_call& each : served.running()) {
    if (std::ranges::count(each.batch, id, &served_call::id) > 0) return &each;
  }
  return served.find(id);
}

}  // namespace

void wait_list::on(endpoint, const cause_wanted& message) {
  answer(out_, message.reply, cause_at(message.point).cut());
}

void wait_list::on(endpoint, const process_queried& message) {
  process_activity found = calls_.activity({});
  found.pid = getpid();
  if (served_) {
    for (const served_call& each : served_->running())
      found.running.push_back(
          {each.id(), std::string{each.name()}, "running", wall_clock_ns() - each.started_ns});
  }
  answer(out_, message.reply, found);
}

cause wait_list::cause_at(const wait_point& point) const {
  switch (point.kind) {
    case wait_kind::result: return calls_.cause_of(point.id);
    case wait_kind::call: return cause_of_call(point.id);
    case wait_kind::wait: {
      const auto found = std::ranges::find(waits_, point.id.serial, &wait::serial);
      if (found == waits_.end()) return {};
      return {
          fmt::format("{} has waited {} for {}", title_of(out_.self()), time_since(found->since_ns),
                      found->objects.size() == 1 ? "a result"
                                                 : fmt::format("some of {} results", found->objects.size())),
          calls_.points_for(found->objects), false, found->has_limit};
    }
    default: return cause_of_process();
  }
}

cause wait_list::cause_of_process() const {
  const std::string title = title_of(out_.self());
  cause found;
  if (served_) {
    for (const served_call& each : served_->running())
      found.next.push_back({wait_kind::call, out_.self(), each.id()});
  }
  for (const wait& each : waits_) {
    if (!each.within) found.next.push_back(point_of(each));
  }
  if (found.next.empty()) {
    const process_activity own = calls_.activity({});
    found.text = with_notes(title + (served_ ? " is idle" : " is in its own code, not in a get or wait"));
    if (own.unfinished_count > 0)
      found.text += fmt::format("; its unfinished calls number {}", own.unfinished_count);
    found.has_hope = !served_;
    for (const listed_call& each : own.unfinished)
      found.next.push_back({wait_kind::result, out_.self(), each.id});
  } else if (!served_) {
    found.text = fmt::to_string(fmt::join(status_note::all(), "; "));
  }
  return found;
}

cause wait_list::cause_of_call(const object_id& id) const {
  const served_call* const call = served_ ? call_or_batch_of(*served_, id) : nullptr;
  if (!call) return {"the call or its reply is on its way"};
  if (!call->started) {
    if (out_.now() >= served_->fencing_lease_until())
      return {
          "its actor has a name, and is paused until its node hears from the head or a majority", {}, true};
    return {fmt::format("{} waits its turn there, in a queue of {}", call->name(), call->box->queued.size()),
            {{wait_kind::process, out_.self()}}};
  }
  const std::string running = fmt::format("{} has been running for {} on {}", call->name(),
                                          time_since(call->started_ns), title_of(out_.self()));
  if (const auto waiting = std::ranges::find(waits_, call, &wait::within); waiting != waits_.end())
    return {fmt::format("{}, and has waited {} for a result", running, time_since(waiting->since_ns)),
            calls_.points_for(waiting->objects), false, waiting->has_limit};
  if (call->awaits_reader && !call->may_yield())
    return {running + ", and waits for the reader of its stream to take an item",
            {{wait_kind::process, call->caller}}};
  return {with_notes(running)};
}

void wait_list::report_if_stuck(wait& lasting) {
  const endpoint explainer = out_.local(port::explainer);
  const object reply = calls_.objects().expect(explainer);
  out_.send(explainer, explanation_wanted{reply->id, point_of(lasting), unasked_wait_limit});
  calls_.objects().listen(reply, [this, serial = lasting.serial](const object& done) {
    const auto still = std::ranges::find(waits_, serial, &wait::serial);
    if (still == waits_.end() || done->result.failed) return;
    const auto found = decode<explanation>(done->result.content);
    if (!found.is_stuck || std::exchange(still->is_reported, true)) return;
    std::string text = "this wait cannot end as things are:\n" + found.text(1);
    text.pop_back();
    report_(text);
  });
}

}  // namespace troupe::detail
