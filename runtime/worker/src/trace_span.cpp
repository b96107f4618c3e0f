#include "troupe/trace_span.hpp"

#include "session.hpp"

namespace troupe {

trace_span::trace_span(std::string name) : name_{std::move(name)}, started_ns_{detail::wall_clock_ns()} {}

trace_span::~trace_span() {
  const std::int64_t duration_ns = detail::wall_clock_ns() - started_ns_;
  if (const auto active = detail::current_session_if_any()) {
    active->reports.with_events([&](detail::event_log& events) {
      events.on_span(active->job().program, name_, started_ns_, duration_ns);
    });
  }
}

}  // namespace troupe
