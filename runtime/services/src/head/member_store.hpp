#pragma once

#include <functional>

#include "head/database.hpp"
#include "membership/membership.hpp"

namespace troupe::detail {

/// The membership's hooks on a real head: SQLite, this machine's processes and the node's links.
class member_store final : public membership::environment_hooks {
public:
  struct effects {
    std::function<void(node_id)> expel;
    std::function<void(const states_changed&)> tell_services;
    std::function<void()> start_anew;
  };

  /// `self` is the head's own node, and must outlive this object.
  member_store(const std::filesystem::path& database, const member& self, effects node)
      : database_{database}, self_{self}, node_{std::move(node)} {}

  std::vector<record> remembered() override;
  void remember(const record& changed) override;
  void forget(node_id node) override;
  bool has_ended(const member& node) override;
  void on_states(function_ref<std::vector<member_status>()> states) override {
    node_.tell_services({states()});
  }
  void replace_head() override { node_.start_anew(); }

private:
  database database_;
  const member& self_;
  effects node_;
};

}  // namespace troupe::detail
