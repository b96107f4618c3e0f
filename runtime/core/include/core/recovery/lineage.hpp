#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/calls/caller.hpp"
#include "core/calls/task_spec.hpp"

namespace troupe::detail {

/// Computes lost results again. It remembers the tasks whose results lie in a store, for as long as those, or
/// results computed from them, are referenced. It keeps no data alive.
class lineage {
public:
  static constexpr std::size_t default_bytes_max = std::size_t{256} << 20;

  explicit lineage(caller& calls, std::size_t bytes_max = default_bytes_max)
      : calls_{calls}, objects_{calls.objects()}, bytes_max_{bytes_max} {}

  /// Submits the call on behalf of `origin`. Returns its items, or else its one result.
  std::vector<object> run(task_spec how, endpoint origin);
  /// Recomputes one part of the result with this lineage. Concurrent requests share one attempt.
  object recover(const object_id& id, std::uint32_t part);
  bool is_idle() const { return entries_.empty(); }

  void on(endpoint from, lineage_recorded message);
  void on(endpoint from, const unreferenced& message);

private:
  struct entry {
    lineage_recorded record;
    std::uint64_t age = 0;
    bool referenced = true;
    int dependents = 0;
    std::vector<object_id> sources{};  ///< The entries that count it among their dependents.
    std::vector<object> results{};     ///< Set once the task is being run again.
  };

  /// Resolves to the value: referenced again if it still exists, and otherwise recomputed.
  object revive(const weak_value& weak, const std::string& name);
  void reference_all(const std::vector<object_id>& ids, std::function<void(std::vector<object>)> then);
  void forget(const object_id& id);

  caller& calls_;
  object_table& objects_;
  std::size_t bytes_max_;
  std::size_t bytes_ = 0;
  std::map<object_id, entry> entries_;
  std::map<std::uint64_t, object_id> by_age_;
  std::uint64_t last_age_ = 0;
  std::set<std::string> labels_;  ///< Owns the labels that calls point to.
};

}  // namespace troupe::detail
