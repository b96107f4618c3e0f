#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "protocol/messages/scheduling.hpp"

namespace troupe::detail {

/// The workers of a node that hold no lease: those starting and those idle. A worker serves one job only.
class worker_pool {
public:
  worker_pool(outbox& out, double cpus);

  /// Takes the most recently used worker, whose caches are warmest.
  std::optional<endpoint> take(const worker_profile& profile, bool is_for_retriable_tasks);
  /// Suspended tasks share their worker's fate, so it is given to nothing that cannot simply run again.
  void on_tasks_suspended(endpoint worker) { with_suspended_tasks_.insert(worker); }
  void put_back(const worker_profile& profile, endpoint worker);
  /// Starts workers until `count` with this profile are starting, within the node's limit on parallel starts.
  void start(const worker_profile& profile, std::size_t count);

  void on_ready(endpoint worker);
  /// Returns the worker's profile if it ended before it was ever ready.
  std::optional<worker_profile> on_gone(endpoint worker);
  void forget_job(endpoint job);

  /// For the next ten calls of `age` (half a second), starts no worker and retires every idle one.
  void make_room() { ticks_until_room_ = 10; }
  bool has_idle() const { return !idle_.empty(); }
  bool is_making_room() const { return ticks_until_room_ > 0; }

  /// Retires the workers that have been idle for `ticks` calls, but keeps one idle worker per CPU.
  void age(int ticks);
  bool has_surplus() const { return idle_.size() > idle_kept_; }

private:
  struct idle_worker {
    worker_profile profile;
    endpoint worker;
    int ticks = 0;
  };

  outbox& out_;
  std::size_t idle_kept_;
  std::size_t starting_max_;
  int ticks_until_room_ = 0;
  std::uint32_t next_index_ = endpoint::first_worker;
  std::map<endpoint, worker_profile> starting_;
  std::set<endpoint> with_suspended_tasks_;
  std::vector<idle_worker> idle_;  ///< The longest idle first.
};

}  // namespace troupe::detail
