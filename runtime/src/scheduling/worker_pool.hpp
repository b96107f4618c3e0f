#pragma once

#include <map>
#include <optional>
#include <vector>

#include "scheduling/messages.hpp"

namespace troupe::detail {

/// The workers of a node that hold no lease: those starting and those idle. A worker serves one job only.
class worker_pool {
public:
  worker_pool(outbox& out, double cpus);

  /// The worker that was used last, whose caches are warmest.
  std::optional<endpoint> take(endpoint job);
  void put_back(endpoint job, endpoint worker);
  /// Starts workers until `count` are under way for the job, as far as the node can start them at once.
  void start(endpoint job, std::size_t count);

  void on_ready(endpoint worker);
  /// Returns the worker's job if it ended before it was ever ready.
  std::optional<endpoint> on_gone(endpoint worker);
  void forget_job(endpoint job);

  /// Retires the workers that have been idle for `ticks` calls of this, but for one for each CPU.
  void age(int ticks);
  bool has_surplus() const { return idle_.size() > idle_kept_; }

private:
  struct idle_worker {
    endpoint job;
    endpoint worker;
    int ticks = 0;
  };

  outbox& out_;
  std::size_t idle_kept_;
  std::size_t starting_max_;
  std::uint32_t next_index_ = endpoint::first_worker;
  std::map<endpoint, endpoint> starting_;  ///< Worker to job.
  std::vector<idle_worker> idle_;          ///< The longest idle first.
};

}  // namespace troupe::detail
