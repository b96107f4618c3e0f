#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <set>

#include "core/calls/pending_call.hpp"
#include "protocol/messages/compiled_dags.hpp"
#include "protocol/messages/events.hpp"

namespace troupe::detail {

struct events_due {};

/// What tells one group from another.
struct group_key {
  event_kind kind{};
  std::string_view name{};
  call_site site{};
  interned_text scope{};
  group_id parent{};
  double cpus = 0;

  group_id id() const;
};

group_key key_of(const call& what, std::string_view label, group_id parent);

/// A group's totals since the last batch was sent.
struct open_group {
  endpoint job;
  group_id parent;
  group_totals totals;
  std::int64_t unfinished = 0;  ///< The calls that point here.
  std::int64_t notable_from_ns = -1;
  std::optional<call_event> latest{};
  struct open_batch* batch = nullptr;  ///< Null while there is nothing to send.
};

struct open_batch {
  event_batch message;
  std::vector<open_group*> groups{};
  bool has_metrics = false;
  bool is_full = false;
};

/// Collects an endpoint's events and sends them twice a second. Past a rate limit, calls only add to the
/// totals of their groups.
class event_log {
public:
  explicit event_log(outbox& out);

  // From a caller.
  void on_submitted(pending_call& call, const group_key& key);
  /// Its worker reports to another job, so this log lists the call as running.
  void on_started_in_other_job(const pending_call& call);
  /// `id` is that of its result, unless the call has left that to a graph.
  void on_ended(const pending_call& call, const outcome& result, const object_id& id);
  void on_alias(endpoint job, const object_id& other, const object_id& call);

  // From the process's own code.
  /// `made` is a `put`'s object or an actor. Returns its group.
  group_id on_made(endpoint job, const group_key& key, const future_state& made, const object_id& parent,
                   std::span<const argument> arguments = {}, bool awaits_constructor = false);
  void on_span(endpoint job, std::string_view name, std::int64_t started_ns, std::int64_t duration_ns);
  /// `last` ended the wait. Without one, the wait was for a value's bytes. Returns how long it took.
  std::int64_t on_waited(endpoint job, const call_parent& waiter, const future_state* last,
                         std::int64_t started_ns);
  /// A process's metrics travel with its job's events.
  void on_metrics_changed(endpoint job);

  // From a worker.
  /// From now on, batches say which calls are running. `list` gives them.
  void on_worker_started(endpoint job, std::int64_t launched_ns, std::function<running_by_job()> list);
  void on_call_started() { tick_.arm(); }
  /// For a run whose end no caller records: a constructor's, or one that was cancelled.
  void on_run(const call_event& run, const outcome& result);
  /// A cancelled call went on running after `on_run` had recorded `recorded_ns` of it.
  void on_cancelled_run_ended(const call_event& run, std::int64_t recorded_ns);
  /// A compiled DAG's caller counts each stage's submission and edges, and the stage's worker its end.
  void on_stage_submitted(endpoint job, const group_key& key, std::span<const stage_source> sources,
                          std::int64_t at_ns);
  void on_stage(endpoint job, const group_key& key, call_event call, std::span<const call_link> links,
                const outcome& result);
  void on_edge(endpoint job, group_id from, group_id to);

  /// Calls that end from now on stay unfinished, since they end only because their job does.
  void close() { is_closed_ = true; }
  void flush();
  void on(endpoint from, const events_due& message);
  void on(endpoint from, const flush_wanted& message);

private:
  open_batch& batch_for(endpoint job);
  open_group& group_for(endpoint job, const group_key& key);
  open_group& group_for(endpoint job, group_id id);
  /// Makes sure that the group is part of a batch with room.
  open_group& touch(open_group& group) {
    return group.batch && !group.batch->is_full ? group : add_to_batch(group);
  }
  open_group& add_to_batch(open_group& group);
  void count_submission(open_group& group, std::int64_t at_ns);
  /// Returns whether the event itself is kept.
  bool count_end(open_group& group, const call_event& call, const outcome& result);
  bool keep(open_group& group, const call_event& event, bool is_wanted = false);
  void add_link(open_batch& open, const call_link& link);
  std::map<endpoint, worker_activity> activities();
  /// Adds to the batches the activities that have changed.
  void add_activities();
  static void note_size(open_batch& open);
  void send(open_batch& open);
  void refill();

  outbox& out_;
  ticker<events_due> tick_;
  std::map<endpoint, open_batch> open_;  ///< By job.
  boost::unordered_flat_map<std::uint64_t, std::unique_ptr<open_group>>
      groups_;  ///< By a hash of job and key.
  /// With its name, what told the group of the latest call. Calls come in loops, so the next is likely alike.
  struct call_identity {
    std::uint64_t site = 0;
    const char* scope = nullptr;
    group_id parent{};
    endpoint job{};
    event_kind kind{};

    bool operator==(const call_identity&) const = default;
  } latest_call_;
  open_group* latest_group_ = nullptr;
  open_group* latest_waits_ = nullptr;
  std::set<std::string, std::less<>> span_names_;
  std::int64_t bytes_allowed_;
  std::int64_t failures_allowed_;
  std::int64_t long_waits_allowed_;
  std::int64_t program_waited_until_ns_ = 0;
  deadline refilled_at_;
  bool is_closed_ = false;

  endpoint own_job_;                                            ///< Set once there is activity to report.
  std::function<running_by_job()> list_running_;                ///< Only in a worker.
  std::map<std::uint64_t, const pending_call*> in_other_jobs_;  ///< By serial.
  std::map<endpoint, worker_activity> reported_;                ///< By job. None is empty.
};

}  // namespace troupe::detail
