#pragma once

#include <chrono>
#include <deque>

#include "troupe/detail/actor.hpp"

namespace troupe::detail::datasets {

/// The actors that run one map for one run. They are started with the first block.
class map_pool {
public:
  /// `reserve(1)` says whether the cluster has room for one more actor, and `reserve(-1)` gives it back.
  map_pool(actor_spec spec, int least, int most, std::function<bool(int)> reserve);
  map_pool(map_pool&&) = delete;
  /// Destroys the instances, and waits for those that are not busy.
  ~map_pool();

  /// Chooses an actor for the block and passes it to `submit`, which returns the call's last result.
  void run(std::int64_t position, function_ref<object(const object&)> submit);

private:
  using clock = std::chrono::steady_clock;

  struct member {
    std::size_t load();

    object actor;
    std::deque<object> calls{};
    std::optional<clock::time_point> idle_since{};
    bool was_used = false;
  };

  member& least_loaded();
  void retire_idle();
  void finalise(member& leaving);

  actor_spec spec_;
  std::size_t least_;
  std::size_t most_;
  std::function<bool(int)> reserve_;
  std::uint64_t session_;
  std::vector<member> members_;
  std::vector<object> finalisers_;
};

}  // namespace troupe::detail::datasets
