#pragma once

#include <set>

#include "core/calls/pending_call.hpp"
#include "protocol/messages/events.hpp"

namespace troupe::detail {

struct events_due {};

/// Collects a caller's events and sends them twice a second. Past a rate limit, calls only add to the totals.
class event_log {
public:
  explicit event_log(outbox& out);

  void on_submitted(const pending_call& call);
  void on_ended(const pending_call& call, const outcome& result);
  void on_span(endpoint job, std::string_view name, std::int64_t started_ns, std::int64_t duration_ns);
  /// A process's metrics travel with its job's events.
  void on_metrics_changed(endpoint job);

  void flush();
  void on(endpoint from, const events_due& message);

private:
  struct open_batch {
    event_batch batch;
    std::vector<call_event> events{};
    bool has_metrics = false;
  };

  open_batch& batch_for(endpoint job);
  function_totals& totals_in(open_batch& open, event_kind kind, std::string_view name);
  void add(open_batch& open, const function_totals& of, call_event event);
  void send(open_batch& open);
  void refill();

  outbox& out_;
  ticker<events_due> tick_;
  std::map<endpoint, open_batch> open_;  ///< By job.
  std::set<std::string, std::less<>> span_names_;
  std::int64_t events_allowed_;
  std::int64_t failures_allowed_;
  deadline refilled_at_;
};

}  // namespace troupe::detail
