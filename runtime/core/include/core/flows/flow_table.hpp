#pragma once

#include "core/flows/flow_source.hpp"

namespace troupe::detail {

/// The flows that a process runs.
class flow_table {
public:
  explicit flow_table(caller& calls) : calls_{calls} {}

  std::uint64_t add(flow_source::definition&& what);
  flow_source& at(std::uint64_t number) { return flows_.at(number).source; }
  /// It goes once its executions have finished.
  void close(std::uint64_t number);
  void abandon(const failure& cause);
  bool is_idle() const;

  /// Says whether that was all there is to do with the frame.
  bool receive(const frame& in, const std::vector<object>& objects);

  void on(endpoint from, const stage_failed& message);
  void on(endpoint from, const reader_lost& message);
  void on(endpoint from, stage_timed message);
  void on(endpoint from, const gone& message);

private:
  struct entry {
    entry(caller& calls, std::uint64_t& numbers, flow_source::definition what)
        : source{calls, numbers, std::move(what)} {}

    flow_source source;
    bool is_closed = false;
  };

  flow_source* find(std::uint64_t installation);
  void erase_closed();

  caller& calls_;
  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, entry> flows_;
};

}  // namespace troupe::detail
