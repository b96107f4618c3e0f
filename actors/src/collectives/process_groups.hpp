#pragma once

#include "collectives/coordinator.hpp"
#include "collectives/mailboxes.hpp"
#include "worker/service_client.hpp"

namespace troupe::detail {

/// The current process's part in all groups. Safe on any thread.
class process_groups {
public:
  struct tables {
    group_coordinator coordinator;
    group_mailboxes mailboxes;
  };

  /// Has the process receive the messages of groups, from now on.
  process_groups();

  /// Runs `use` under the process's lock. Throws if the session has ended.
  void with(function_ref<void(tables&)> use) const;

private:
  std::shared_ptr<service_client> process_ = current_process();
  std::shared_ptr<tables> tables_;
};

}  // namespace troupe::detail
