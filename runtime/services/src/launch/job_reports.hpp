#pragma once

#include <map>

#include "protocol/messages/events.hpp"
#include "protocol/messages/launch.hpp"
#include "protocol/messages/membership.hpp"

namespace troupe::detail {

/// What a launcher tells the head, in order and once, even if the head restarts. While the head is there, it
/// sets the pace of the jobs' output. While it is away they go on, and what does not fit here is dropped.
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

  /// The head has everything, or cannot get it now.
  bool is_done() const { return unstored_.empty() || !has_head_; }

  void on(endpoint from, const resolved& message);
  void on(endpoint from, const head_changed& message);

private:
  struct report {
    std::size_t bytes = 0;
    int receipt = -1;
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
  std::map<std::string, event_batch> held_totals_;      ///< By job, of the events that there was no room for.
};

}  // namespace troupe::detail
