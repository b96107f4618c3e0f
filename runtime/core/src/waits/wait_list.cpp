#include "core/waits/wait_list.hpp"

#include <fmt/core.h>

namespace troupe::detail {
namespace {

/// The first inquiry comes before a scheduler would warn, since the scheduler knows less.
constexpr int ticks_until_inquiry = 3;
constexpr int ticks_per_inquiry = 10;
/// Thousands of coroutines may wait in one process, so they take turns.
constexpr std::size_t searches_per_tick = 64;

wait_point point_at(endpoint worker, const served_call& call) {
  return {wait_kind::call, worker, call.id()};
}

}  // namespace

wait_list::wait_list(caller& calls, const callee* served, std::function<void(const std::string&)> report)
    : report_{std::move(report)},
      calls_{calls},
      served_{served},
      out_{calls.objects().out()},
      tick_{out_, 1s} {}

wait_list::entry wait_list::add(wait begun) {
  begun.serial = ++last_serial_;
  if (!begun.has_limit) tick_.arm();
  return waits_.insert(waits_.end(), std::move(begun));
}

bool wait_list::receive(const frame& in) {
  return dispatch<wait_probed, wait_explained, waits_tick, cause_wanted, process_queried>(*this, in);
}

void wait_list::on(endpoint, const waits_tick&) {
  tick_.fired();
  std::vector<entry> searching;
  for (auto at = waits_.begin(); at != waits_.end(); ++at) {
    wait& each = *at;
    if (each.has_limit) continue;
    tick_.arm();
    if (report_ && !each.is_reported && each.ticks % ticks_per_inquiry == ticks_until_inquiry)
      report_if_stuck(each);
    const bool is_under_way = std::exchange(each.search_moved, false) && each.search->question();
    if (++each.ticks < 2 || is_under_way || each.deadlock()) continue;
    if (searching.size() < searches_per_tick) searching.push_back(at);
  }
  for (const entry at : searching) {
    waits_.splice(waits_.end(), waits_, at);
    wait& each = *at;
    each.search.emplace(point_of(each));
    each.search_number = ++last_serial_;
    on(out_.self(), wait_probed{point_of(each), each.search_number});
  }
}

void wait_list::on(endpoint from, const wait_probed& message) {
  if (auto found = explain(message.point)) out_.send(from, wait_explained{message, std::move(*found)});
}

void wait_list::on(endpoint, const wait_explained& message) {
  const auto asking = std::ranges::find(waits_, message.question.probe, &wait::search_number);
  if (asking == waits_.end()) return;
  asking->search->on_answer(message.found);
  asking->search_moved = true;
  if (const wait_point* next = asking->search->question())
    return out_.send(next->at, wait_probed{*next, asking->search_number});
  if (asking->deadlock() && asking->on_deadlock)
    std::exchange(asking->on_deadlock, {})(std::string{*asking->deadlock()});
}

wait_point wait_list::point_of(const wait& which) const {
  return {wait_kind::wait, out_.self(), {out_.self(), which.serial}};
}

std::optional<blockage> wait_list::explain(const wait_point& point) const {
  switch (point.kind) {
    case wait_kind::wait: {
      const auto found = std::ranges::find(waits_, point.id.serial, &wait::serial);
      if (found == waits_.end() || found->has_limit || found->deadlock() ||
          (found->within && found->within->cancelled))
        return {};
      auto held_up = calls_.blockage_of(found->objects);
      if (held_up) held_up->since_ns = found->since_ns;
      return held_up;
    }
    case wait_kind::result: {
      const object pending = calls_.objects().find(point.id);
      return pending ? calls_.blockage_of({&pending, 1}) : std::nullopt;
    }
    case wait_kind::call: return explain_call(point.id);
    case wait_kind::reader: return explain_reader(point.id.serial);
    case wait_kind::worker: {
      if (!served_) return {};
      blockage busy;
      for (const served_call& each : served_->running()) {
        if (!each.has_left_lease) busy.blockers.push_back(point_at(out_.self(), each));
      }
      return busy.blockers.empty() ? std::nullopt : std::optional{busy};
    }
    default: return {};
  }
}

std::optional<blockage> wait_list::explain_call(const object_id& id) const {
  const served_call* const call = served_ ? served_->find(id) : nullptr;
  if (!call || call->cancelled) return {};
  const std::string& actor = call->box->actor_name;
  blockage held_up{fmt::format("{}{} ({}on worker {})", call->name(),
                               actor.empty() ? "" : " of '" + actor + "'", call->started ? "" : "queued ",
                               to_string(out_.self()))};
  if (!call->started) {
    if (call->box->has_room()) return {};
    for (const served_call& each : served_->running()) {
      if (each.box == call->box && !each.has_left_lease)
        held_up.blockers.push_back(point_at(out_.self(), each));
    }
  } else if (const auto waiting = std::ranges::find(waits_, call, &wait::within); waiting != waits_.end()) {
    held_up.blockers = {point_of(*waiting)};
  } else if (call->awaits_reader && !call->may_yield()) {
    held_up.blockers = {{wait_kind::reader, call->caller, id}};
  } else {
    return {};
  }
  return held_up;
}

std::optional<blockage> wait_list::explain_reader(std::uint64_t serial) const {
  const thread_token reader = calls_.reader_of_full_stream(serial);
  const auto waiting = std::ranges::find(waits_, reader, &wait::thread);
  if (!reader || waiting == waits_.end()) return {};
  return blockage{"the reader of its stream", {point_of(*waiting)}};
}

}  // namespace troupe::detail
