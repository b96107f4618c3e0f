#pragma once

#include "core/objects/object_table.hpp"
#include "deployments/deployment_state.hpp"
#include "protocol/messages/head.hpp"

namespace troupe::detail {

struct controller_tick {};

/// Keeps the deployments that were created on this node at their wanted state. Calls never pass through it.
class controller final : public service {
public:
  explicit controller(outbox& out) : out_{out}, objects_{out}, tick_{out, report_period} {}

  void receive(const frame& in) override;
  bool is_idle() const { return deployments_.empty(); }

  void on(endpoint from, deployment_wanted message);
  void on(endpoint from, const lease_granted& message);
  void on(endpoint from, const lease_refused& message);
  void on(endpoint from, const lease_contended& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const controller_tick& message);
  void on(endpoint from, const deployments_wanted& message);
  void on(endpoint from, const unmovable_wanted& message);
  template <class Message>
  void on(endpoint from, const Message& message);

private:
  /// Returns false if no deployment has that number.
  bool change(std::uint64_t number, function_ref<void(deployment_state&)> apply);
  void change_all(function_ref<void(deployment_state&)> apply);

  outbox& out_;
  object_table objects_;
  ticker<controller_tick> tick_;
  std::map<std::uint64_t, deployment_state> deployments_;
  std::unordered_map<object_id, std::uint64_t> numbers_;
  std::uint64_t last_number_ = 0;
};

}  // namespace troupe::detail
