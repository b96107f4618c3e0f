#include "job_reporter.hpp"

namespace troupe::detail {

job_reporter::job_reporter(session_core& core, bool has_head) : core_{core} {
  if (has_head) records_.emplace(core.link);
  if (environment_variable("TROUPE_RECORD") != "0") events_ = std::make_unique<event_log>(core.link);
}

void job_reporter::with_events(function_ref<void(event_log&)> use) {
  if (!events_) return;
  const event_loop::guard held = core_.threads.lock();
  if (core_.ended) return;
  use(*events_);
  core_.threads.touch();
}

void job_reporter::record(const std::string& key, object record) {
  if (!records_) return;
  const event_loop::guard held = core_.enter();
  core_.objects.request(record);
  records_->set(key, std::move(record));
}

void job_reporter::record_once(const std::string& key, const value& record) {
  if (!records_) return;
  const event_loop::guard held = core_.enter();
  records_->send_once(key, record);
}

void job_reporter::on_waited(const future_state* last, std::int64_t started_ns) {
  if (!events_) return;
  const std::int64_t waited_ns = events_->on_waited(core_.job().program, core_.parent(), last, started_ns);
  if (this_call && last) this_call->phases.waited_ns += waited_ns;
}

void job_reporter::flush_events() {
  if (events_) events_->flush();
}

void job_reporter::flush_records() {
  if (records_) records_->flush();
}

bool job_reporter::receive(const frame& in) {
  return (records_ && dispatch<records_due>(*records_, in)) ||
         (events_ && dispatch<events_due, flush_wanted>(*events_, in));
}

}  // namespace troupe::detail
