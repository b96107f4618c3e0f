#pragma once

#include <map>

#include "protocol/messages/events.hpp"
#include "protocol/messages/launch.hpp"
#include "protocol/messages/membership.hpp"

namespace troupe::detail {

/// Delivers a launcher's reports to the head in order and once, even across a restart. The head paces the
/// jobs' output. While it is away the jobs go on, and reports that do not fit in the buffer are dropped.
class job_reports {
public:
  explicit job_reports(outbox& out) : out_{out} {}

  template <class Message>
  void tell(const Message& message) {
    send(kind_of<Message>, pack(message).bytes);
  }
  void tell(const output_written& output);
  void tell(const job_record_made& record);
  void tell(const job_presence& presence);
  void tell(const events_reported& events);

  /// True if the head has stored every report, or is away.
  bool is_done() const { return unstored_.empty() || !has_head_; }

  void on(endpoint from, const resolved& message);
  void on(endpoint from, const head_changed& message);

private:
  struct report {
    std::size_t bytes = 0;
    int receipt = -1;
    object_id reply{};
  };

  /// What is left of batches whose events were dropped.
  struct held_events {
    group_table groups;
    metric_table metrics;
    std::map<group_id, call_failure> first_failures;
    std::map<endpoint, worker_activity> activities;
  };

  report& send(message_kind kind, buffer body);
  bool is_full() const;
  void give_receipt(int& receipt);
  void note_drops(const std::string& job);
  void send_totals(const std::string& job);

  outbox& out_;
  bool has_head_ = true;
  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, report> unstored_;
  std::size_t unstored_bytes_ = 0;
  std::map<std::string, std::uint64_t> dropped_bytes_;  ///< By job.
  std::map<std::string, held_events> held_totals_;      ///< By job.
};

}  // namespace troupe::detail
