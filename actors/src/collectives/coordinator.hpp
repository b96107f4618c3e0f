#pragma once

#include <map>

#include "actors/messages/collectives.hpp"
#include "core/objects/object_table.hpp"
#include "troupe/detail/group.hpp"

namespace troupe::detail {

/// The groups that this process has made. It tells their members of each other, and of their calls' ends.
class group_coordinator {
public:
  explicit group_coordinator(object_table& objects) : objects_{objects} {}

  /// If there are `actors`, each rank needs one `end_with` or `end`.
  std::vector<group_ticket> add(int size, std::vector<object> actors);
  void end_with(const group_rank& member, const object& result);
  void end(const group_rank& member, const failure& cause);

  void on(endpoint from, const group_joined& message);
  void on(endpoint from, const group_abandoned& message);
  void on(endpoint from, const gone& message);

private:
  struct roster {
    std::vector<endpoint> members;  ///< None for a rank that has not joined.
    /// Keeps a member that finishes early alive, since the others would take its exit for a death.
    std::vector<object> actors;
    std::size_t running_calls = 0;
    bool is_formed = false;
    std::optional<failure> broken{};
  };
  using entry = std::map<object_id, roster>::iterator;

  /// Fails a group that has not formed yet, for the members that have joined and those that will.
  void break_up(entry group, const failure& cause);
  void erase_if_done(entry group);

  object_table& objects_;
  std::map<object_id, roster> groups_;
};

}  // namespace troupe::detail
