#pragma once

#include "core/events/job_calls.hpp"
#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

/// A group of calls, actors or `put`s, as drawings and profiles name and measure it.
struct job_group {
  const group_totals* totals = nullptr;
  std::string function{};  ///< A method's has its class.
  std::string name{};      ///< The function's, with a number if it has several groups.
  run_figures figures{};
  std::vector<const call_event*> kept{};  ///< The slowest first.
  std::int64_t unkept_work_ns = 0;

  bool has_calls() const { return totals->kind == event_kind::task || totals->kind == event_kind::method; }
};

class job_groups {
public:
  /// Points into `calls`. Groups that the job `like` has too get the names that they have there.
  explicit job_groups(const job_calls& calls, const job_groups* like = nullptr);

  /// In the order of their first calls.
  const std::vector<job_group>& all() const { return groups_; }
  /// Null for a group that is not drawn.
  const job_group* find(group_id id) const;
  run_figures figures_of(const call_event& call) const;

private:
  void measure(job_group& group) const;
  void name_groups(const job_groups* like);

  const job_calls& calls_;
  std::vector<job_group> groups_;
  std::unordered_map<group_id, std::size_t> positions_;
  std::unordered_map<object_id, const call_failure*> failures_;
};

/// Such as `job 5f0c19ab`.
std::string title_of(const job_activity& job);

}  // namespace troupe::detail::dag
