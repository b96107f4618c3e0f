#pragma once

// A call is recorded by its caller, when it ends. Batches go through the node's launcher to the head, which
// stores their events as they are. So a change to those is a new version of the head's schema.

#include "base/metrics/metric_table.hpp"
#include "protocol/messages/groups.hpp"

namespace troupe::detail {

/// A call that failed by itself, and did not merely inherit an argument's error.
struct call_failure {
  object_id id{};
  std::string name{};
  std::string site{};
  endpoint worker{};
  std::int64_t ended_ns = 0;
  int attempts = 0;
  std::string message{};
  group_id group{};
};

// A job keeps this many failures and the first of each group, and its latest events up to this size.
inline constexpr std::size_t job_failures_max = 100;
inline constexpr std::size_t job_event_bytes_max = std::size_t{16} << 20;

struct event_list {
  packed_list<call_event> events{};
  packed_list<call_link> links{};
  std::int64_t listed = 0;  ///< How many of the events are of ended calls and spans.

  bool empty() const { return events.empty() && links.empty(); }
};

/// Whether a job that has `kept` failures keeps one more.
constexpr bool has_room_for_failure(std::size_t kept, bool is_first_of_group) {
  return kept < (is_first_of_group ? groups_max : job_failures_max);
}

using running_by_job = std::map<endpoint, packed_list<call_event>>;

/// What a job loses with a worker.
struct worker_activity {
  packed_list<call_event> running{};
  std::map<group_id, std::int64_t> unfinished{};  ///< Of the calls that it has made.

  bool empty() const { return running.empty() && unfinished.empty(); }
  /// What the worker's death adds to the totals.
  std::vector<group_totals> interruptions() const;
};

/// To a launcher.
struct event_batch {
  endpoint job{};
  endpoint source{};
  std::vector<group_totals> groups{};
  event_list kept{};
  std::vector<call_failure> failures{};
  std::vector<metric_sample> metrics{};
  std::optional<worker_activity> activity{};  ///< Replaces that of `source`.
  object_id receipt{};                        ///< If set, answered with nothing once the batch is stored.
};

/// To a process or a runner: send your events now, with `reply` as their receipt.
struct flush_wanted {
  object_id reply{};
  endpoint job{};
};

/// To a launcher. Answered with a `job_presence_here`.
struct presence_wanted {
  object_id reply{};
  endpoint job{};
};

struct job_presence_here {
  std::string name{};
  std::vector<endpoint> workers{};
};

/// From a launcher to the head.
struct events_reported {
  std::string name{};
  event_batch batch{};
};

// To the job manager, or to the launcher of a private node.

struct job_activity {
  std::string name{};  ///< Empty on a private node.
  std::vector<std::string> arguments{};
  std::string state{};  ///< As in `job_info`.
  std::int64_t started_ns = 0;
  std::int64_t until_ns = 0;  ///< Its end, or now.
  double cpus = 0;            ///< The most that it could have had at once; 0 if that is not known.
  std::vector<group_totals> groups{};
  std::vector<call_failure> failures{};  ///< The earliest failures only.
  packed_list<call_event> running{};
  std::int64_t events_kept = 0;

  /// What has become of the calls that had not ended. None while the job runs.
  std::optional<call_state> state_of_unfinished() const;
  /// The listed groups, summed by kind and name.
  std::vector<group_totals> by_function() const;
};

/// Answered with a `job_activity`.
struct activity_wanted {
  object_id reply{};
  std::string job{};
};

struct event_page {
  static constexpr std::size_t bytes_wanted = std::size_t{1} << 20;

  std::vector<buffer> lists{};  ///< Each an `event_list`, the newest first.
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
