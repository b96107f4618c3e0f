#include "core/calls/event_log.hpp"

#include "core/events/series.hpp"

namespace troupe::detail {
namespace {

constexpr auto flush_period = 500ms;
constexpr std::int64_t events_at_once_max = 20'000;
constexpr std::int64_t events_per_second = 4'000;
constexpr std::int64_t failures_per_period = 20;

/// Names with a number in them would otherwise crowd out the job's functions.
constexpr std::size_t span_names_max = 100;

// These keep a batch small, and the search among its names short.
constexpr std::size_t batch_events_max = 1024;
constexpr std::size_t batch_names_max = 128;
constexpr std::size_t inputs_max = 16;
constexpr std::size_t name_bytes_max = 200;
constexpr std::size_t message_bytes_max = 8 << 10;

/// A long message keeps its start, which says what failed, and the end of its traceback, which says where.
std::string message_for(const failure& cause) {
  std::string text = explain_with_trace(cause);
  if (text.size() > message_bytes_max)
    text.replace(message_bytes_max / 2, text.size() - message_bytes_max, " … ");
  return text;
}

event_kind kind_of_call(const pending_call& call) {
  return call.actor ? event_kind::method : event_kind::task;
}

}  // namespace

event_log::event_log(outbox& out)
    : out_{out},
      tick_{out, flush_period},
      events_allowed_{events_at_once_max},
      failures_allowed_{failures_per_period},
      refilled_at_{out.now()} {}

event_log::open_batch& event_log::batch_for(endpoint job) {
  tick_.arm();
  const auto [found, is_new] = open_.try_emplace(job);
  open_batch& open = found->second;
  if (is_new) {
    open.batch = {job, out_.self()};
    refill();
  }
  if (open.events.size() == batch_events_max || open.batch.totals.size() == batch_names_max) send(open);
  return open;
}

function_totals& event_log::totals_in(open_batch& open, event_kind kind, std::string_view name) {
  name = name.substr(0, name_bytes_max);
  for (function_totals& each : open.batch.totals) {
    if (each.name == name && each.kind == kind) return each;
  }
  return open.batch.totals.emplace_back(function_totals{kind, std::string{name}});
}

void event_log::add(open_batch& open, const function_totals& of, call_event event) {
  --events_allowed_;
  event.function = static_cast<std::uint16_t>(&of - open.batch.totals.data());
  open.events.push_back(event);
}

void event_log::on_submitted(const pending_call& call) {
  ++totals_in(batch_for(call.origin.job.program), kind_of_call(call), call.label).submitted;
}

void event_log::on_ended(const pending_call& call, const outcome& result) {
  open_batch& open = batch_for(call.origin.job.program);
  function_totals& totals = totals_in(open, kind_of_call(call), call.label);
  const run_record& run = call.result->run;
  totals.run_ns += run.duration_ns;
  totals.retries += std::max(run.attempts - 1, 0);

  const endpoint worker = run.attempts > 0 ? endpoint{run.node, run.worker_index} : call.worker;
  call_end end = call_end::succeeded;
  bool is_wanted = events_allowed_ > 0;
  if (result.failed) {
    const failure cause = failure_in(result.content);
    end = cause.kind == failure_kind::cancelled ? call_end::cancelled : call_end::failed;
    if (end == call_end::failed && call.is_ready() && failures_allowed_-- > 0) {
      is_wanted = true;
      open.batch.failures.push_back({call.result->id, totals.name, call.site.text(), worker, wall_clock_ns(),
                                     run.attempts, message_for(cause)});
    }
  }
  ++(end == call_end::succeeded ? totals.succeeded
     : end == call_end::failed  ? totals.failed
                                : totals.cancelled);
  if (!is_wanted) return;

  std::uint16_t inputs = 0;
  for (const argument& each : call.arguments) {
    if (!each.awaited || inputs == inputs_max) continue;
    ++inputs;
    open.batch.inputs.insert(open.batch.inputs.end(),
                             {each.awaited->id.creator.packed(), each.awaited->id.serial});
  }
  add(open, totals,
      {.serial = call.serial(),
       .submitted_ns = call.submitted_ns,
       .started_ns = run.started_ns,
       .duration_ns = run.started_ns > 0 ? run.duration_ns : wall_clock_ns() - call.submitted_ns,
       .worker = worker.packed(),
       .result_bytes = result.failed ? 0 : result.content.size,
       .fetch_us = run.phases.fetch_us,
       .inputs = inputs,
       .attempts = static_cast<std::uint32_t>(run.attempts),
       .end = end});
}

void event_log::on_span(endpoint job, std::string_view name, std::int64_t started_ns,
                        std::int64_t duration_ns) {
  open_batch& open = batch_for(job);
  name = name.substr(0, name_bytes_max);
  if (span_names_.size() < span_names_max) span_names_.emplace(name);
  function_totals& totals =
      totals_in(open, event_kind::span, span_names_.contains(name) ? name : "(other spans)");
  ++totals.submitted;
  ++totals.succeeded;
  totals.run_ns += duration_ns;
  if (events_allowed_ > 0) add(open, totals, {0, started_ns, started_ns, duration_ns, out_.self().packed()});
}

void event_log::on_metrics_changed(endpoint job) {
  batch_for(job).has_metrics = true;
}

void event_log::send(open_batch& open) {
  event_batch& batch = open.batch;
  if (std::exchange(open.has_metrics, false)) batch.metrics = take_metric_changes();
  batch.events = buffer{nullptr, std::as_bytes(std::span{open.events})};
  if (!batch.totals.empty() || !batch.metrics.empty()) out_.send(out_.local(port::launcher), batch);
  batch = {batch.job, batch.source};
  open.events.clear();
}

void event_log::flush() {
  for (auto& [job, open] : open_) send(open);
  open_.clear();
}

void event_log::on(endpoint, const events_due&) {
  tick_.fired();
  flush();
}

void event_log::refill() {
  const deadline now = out_.now();
  const std::int64_t earned = (now - std::exchange(refilled_at_, now)) / 1ms * events_per_second / 1000;
  events_allowed_ = std::min(events_allowed_ + earned, events_at_once_max);
  failures_allowed_ = failures_per_period;
}

}  // namespace troupe::detail
