#pragma once

#include "applications/alias_table.hpp"
#include "applications/application_state.hpp"
#include "core/objects/object_table.hpp"
#include "protocol/messages/causes.hpp"
#include "protocol/messages/head.hpp"

namespace troupe::detail {

struct applications_tick {};

/// Manages this node's applications. HTTP requests never pass through the manager.
class application_manager final : public service {
public:
  explicit application_manager(outbox& out)
      : out_{out}, objects_{out}, aliases_{objects_}, tick_{out, report_period} {}

  void receive(const frame& in) override;
  bool is_idle() const { return applications_.empty(); }

  void on(endpoint from, version_offered message);
  void on(endpoint from, const rollback_wanted& message);
  void on(endpoint from, const end_awaited& message);
  void on(endpoint from, const alias_wanted& message);
  void on(endpoint from, const applications_wanted& message);
  void on(endpoint from, const deployment_placed& message);
  void on(endpoint from, const ingress_reported& message);
  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const lease_contended& message);
  void on(endpoint, const cause_wanted& message) {
    answer(out_, message.reply, cause{"an application is being started, or waited for until it ends"});
  }
  void on(endpoint, const unmovable_wanted& message) {
    answer(out_, message.reply, std::vector<std::string>{});
  }
  void on(endpoint from, const unreferenced& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const applications_tick& message);

private:
  void settle();
  void refresh_members();
  application_state* find(const std::string& name);
  /// Refuses the request if no application has that name.
  application_state* find_for(const object_id& reply, const std::string& name);
  ingress_set* numbered(std::uint64_t number);
  ingress_set& ingresses_for(const version_offered& first);

  outbox& out_;
  object_table objects_;
  alias_table aliases_;
  ticker<applications_tick> tick_;
  std::map<std::uint64_t, ingress_set> ingresses_;  ///< By the number of their first application.
  std::map<application_number, application_state> applications_;
  std::uint64_t last_number_ = 0;
  std::vector<member> members_;
};

}  // namespace troupe::detail
