#pragma once

#include <deque>

#include "protocol/messages/events.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// Keeps in memory, for the program of a private node, what a head would store of its calls.
class private_history {
public:
  private_history(outbox& out, double cpus) : out_{out}, cpus_{cpus} {}

  void add(const event_batch& batch);

  void on(endpoint from, const activity_wanted& message);
  void on(endpoint from, const events_wanted& message);

private:
  outbox& out_;
  double cpus_;
  std::int64_t started_ns_ = wall_clock_ns();
  group_table groups_;
  std::vector<call_failure> failures_;
  std::map<endpoint, packed_list<call_event>> running_;
  std::deque<buffer> lists_;
  std::int64_t lists_dropped_ = 0;
  std::size_t list_bytes_ = 0;
};

}  // namespace troupe::detail
