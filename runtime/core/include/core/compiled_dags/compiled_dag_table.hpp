#pragma once

#include "core/compiled_dags/compiled_dag_driver.hpp"

namespace troupe::detail {

struct compiled_dags_tick {};

class compiled_dag_table {
public:
  explicit compiled_dag_table(caller& calls) : calls_{calls} {}

  std::uint64_t add(compiled_dag_driver::definition&& what);
  compiled_dag_driver& at(std::uint64_t number) { return compiled_dags_.at(number).source; }
  /// Removes the DAG once its executions have finished.
  void close(std::uint64_t number);
  void abandon(const failure& cause);
  bool is_idle() const;

  /// Returns true if the frame needs no further handling.
  bool receive(const frame& in, const std::vector<object>& objects);

  void on(endpoint from, const stage_failed& message);
  void on(endpoint from, const reader_lost& message);
  void on(endpoint from, stage_timed message);
  void on(endpoint from, const compiled_dags_tick& message);
  void on(endpoint from, const gone& message);

private:
  struct entry {
    entry(caller& calls, std::uint64_t& numbers, compiled_dag_driver::definition what)
        : source{calls, numbers, std::move(what)} {}

    compiled_dag_driver source;
    bool is_closed = false;
  };

  compiled_dag_driver* find(std::uint64_t installation);
  void erase_closed();
  /// Null unless the point is a compiled DAG's output.
  const compiled_dag_driver* driver_of(const wait_point& point) const;

  caller& calls_;
  ticker<compiled_dags_tick> tick_{calls_.objects().out(), 20ms};
  std::uint64_t last_number_ = 0;
  std::map<std::uint64_t, entry> compiled_dags_;
};

}  // namespace troupe::detail
