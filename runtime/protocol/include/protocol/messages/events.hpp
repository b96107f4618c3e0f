#pragma once

// A call is recorded by its caller, when it ends. Batches go through the node's launcher to the head, which
// stores them as they are. So a change to these structs is a new version of the head's schema.

#include <span>

#include "base/ids.hpp"
#include "base/metrics/metric_table.hpp"
#include "troupe/detail/buffer.hpp"

namespace troupe::detail {

enum class event_kind : std::uint8_t { task, method, span };
enum class call_end : std::uint8_t { succeeded, failed, cancelled };

const char* name_of(event_kind kind);
const char* name_of(call_end end);

/// Times are since the Unix epoch: `submitted_ns` by the caller's clock, `started_ns` by the worker's.
struct call_event {
  std::uint64_t serial = 0;
  std::int64_t submitted_ns = 0;
  std::int64_t started_ns = 0;  ///< 0 if no worker answered.
  std::int64_t duration_ns = 0;
  std::uint64_t worker = 0;
  std::uint64_t result_bytes = 0;
  std::uint32_t fetch_us = 0;  ///< The first part of its duration, in which it got its arguments.
  std::uint16_t function = 0;  ///< An index into `event_batch::totals`.
  std::uint16_t inputs = 0;    ///< How many of `event_batch::inputs` belong to this call.
  std::uint32_t attempts = 0;
  call_end end{};
  std::array<std::uint8_t, 3> unused{};
};
static_assert(sizeof(call_event) == 64 && std::has_unique_object_representations_v<call_event>);

/// Counts every call, also those whose events are dropped.
struct function_totals {
  event_kind kind{};
  std::string name{};
  std::int64_t submitted = 0;
  std::int64_t succeeded = 0;
  std::int64_t failed = 0;
  std::int64_t cancelled = 0;
  std::int64_t retries = 0;
  std::int64_t run_ns = 0;
};

/// A call that failed by itself, and did not merely inherit an argument's error.
struct call_failure {
  object_id id{};
  std::string name{};
  std::string site{};
  endpoint worker{};
  std::int64_t ended_ns = 0;
  int attempts = 0;
  std::string message{};
};

/// To a launcher.
struct event_batch {
  endpoint job{};
  endpoint source{};
  std::vector<function_totals> totals{};
  buffer events{};
  std::vector<std::uint64_t> inputs{};  ///< The creator and the serial of each result that was waited for.
  std::vector<call_failure> failures{};
  std::vector<metric_sample> metrics{};

  std::vector<call_event> unpacked() const;
  /// Takes over the totals and metrics of another.
  void absorb(const event_batch& other);
};

/// From a launcher to the head.
struct events_reported {
  std::string name{};
  event_batch batch{};
};

// To the job manager.

struct job_activity {
  std::vector<function_totals> totals{};
  std::vector<call_failure> failures{};  ///< The earliest failures only.
  std::int64_t events_kept = 0;
};

/// Answered with a `job_activity`.
struct activity_wanted {
  object_id reply{};
  std::string job{};
};

struct event_page {
  std::vector<buffer> batches{};  ///< The newest first.
  std::int64_t before = INT64_MAX;
};

/// Answered with an `event_page`, which is empty if there are no older ones.
struct events_wanted {
  object_id reply{};
  std::string job{};
  std::int64_t before = INT64_MAX;
};

/// Answered with a `std::vector<metric_sample>`: all that processes have reported to this head.
struct metrics_wanted {
  object_id reply{};
};

}  // namespace troupe::detail
