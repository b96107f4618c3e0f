#pragma once

#include <list>

#include "calls/callee.hpp"
#include "calls/caller.hpp"
#include "waits/probe.hpp"

namespace troupe::detail {

struct waits_tick {};

/// The threads of a process that wait with no time limit. It probes on behalf of those that have waited for a
/// second, and answers the probes of others.
class wait_list {
public:
  struct wait {
    std::span<const object> objects;
    const served_call* within = nullptr;
    thread_token thread = nullptr;
    std::int64_t since_ns = 0;

    std::uint64_t serial = 0;
    int ticks = 0;
    std::optional<probe> search{};
    std::uint64_t search_number = 0;
    bool search_moved = false;  ///< Since the last tick.

    /// If it returns the cycle, the wait must throw.
    const std::string* deadlock() const {
      return search && search->verdict() ? &*search->verdict() : nullptr;
    }
  };
  using entry = std::list<wait>::iterator;

  /// A program serves no calls.
  wait_list(caller& calls, const callee* served);

  entry add(wait begun);
  void remove(entry ended) { waits_.erase(ended); }

  /// Says whether the frame was for it.
  bool receive(const frame& in);

  void on(endpoint from, const wait_probed& message);
  void on(endpoint from, const wait_explained& message);
  void on(endpoint from, const waits_tick& message);

private:
  wait_point point_of(const wait& which) const;

  std::optional<blockage> explain(const wait_point& point) const;
  std::optional<blockage> explain_call(const object_id& id) const;
  std::optional<blockage> explain_reader(std::uint64_t serial) const;

  caller& calls_;
  const callee* served_;
  outbox& out_;
  std::list<wait> waits_;
  std::uint64_t last_serial_ = 0;
  ticker<waits_tick> tick_;
};

}  // namespace troupe::detail
