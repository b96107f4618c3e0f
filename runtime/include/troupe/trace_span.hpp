#pragma once

#include <cstdint>
#include <string>

namespace troupe {

/// Puts its own lifetime on the job's timeline, under a name. It does nothing without a head.
class trace_span {
public:
  explicit trace_span(std::string name);
  trace_span(const trace_span&) = delete;
  trace_span& operator=(const trace_span&) = delete;
  ~trace_span();

private:
  std::string name_;
  std::int64_t started_ns_;
};

}  // namespace troupe
