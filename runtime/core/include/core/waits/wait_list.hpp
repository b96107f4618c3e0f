#pragma once

#include <algorithm>
#include <list>

#include "core/calls/callee.hpp"
#include "core/calls/caller.hpp"
#include "core/waits/probe.hpp"

namespace troupe::detail {

struct waits_tick {};

/// The blocked threads of a process. It probes for deadlocks on behalf of threads that have waited for a
/// second with no time limit, and answers the probes and questions of other endpoints.
class wait_list {
public:
  struct wait {
    std::span<const object> objects;
    const served_call* within = nullptr;
    thread_token thread = nullptr;
    std::int64_t since_ns = 0;
    bool has_limit = false;  ///< A wait with a time limit is never part of a deadlock.
    /// For a wait without a thread, which would look at `deadlock()`. It may remove the wait.
    std::function<void(const std::string&)> on_deadlock{};

    std::uint64_t serial = 0;
    int ticks = 0;
    std::optional<probe> search{};
    std::uint64_t search_number = 0;
    bool search_moved = false;  ///< Since the last tick.
    bool is_reported = false;

    /// Describes the cycle if the wait is deadlocked and must throw. Otherwise null.
    const std::string* deadlock() const {
      return search && search->verdict() ? &*search->verdict() : nullptr;
    }
  };
  using entry = std::list<wait>::iterator;

  /// `served` is null in a program. `report` is called once for a long wait that can never end.
  wait_list(caller& calls, const callee* served, std::function<void(const std::string&)> report = {});

  entry add(wait begun);
  void remove(entry ended) { waits_.erase(ended); }

  bool has_reported() const { return std::ranges::any_of(waits_, &wait::is_reported); }

  /// Returns whether the frame was handled.
  bool receive(const frame& in);

  void on(endpoint from, const wait_probed& message);
  void on(endpoint from, const wait_explained& message);
  void on(endpoint from, const waits_tick& message);
  void on(endpoint from, const cause_wanted& message);
  void on(endpoint from, const process_queried& message);

private:
  wait_point point_of(const wait& which) const;

  std::optional<blockage> explain(const wait_point& point) const;
  std::optional<blockage> explain_call(const object_id& id) const;
  std::optional<blockage> explain_reader(std::uint64_t serial) const;

  cause cause_at(const wait_point& point) const;
  cause cause_of_process() const;
  cause cause_of_call(const object_id& id) const;
  void report_if_stuck(wait& lasting);

  std::function<void(const std::string&)> report_;
  caller& calls_;
  const callee* served_;
  outbox& out_;
  std::list<wait> waits_;
  std::uint64_t last_serial_ = 0;
  ticker<waits_tick> tick_;
};

}  // namespace troupe::detail
