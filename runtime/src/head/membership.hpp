#pragma once

#include <vector>

#include "head/messages.hpp"

namespace troupe::detail {

/// Which nodes belong to the cluster. A node is dead once its link to the head has broken.
class membership final : public service {
public:
  explicit membership(outbox& out) : out_{out} {}

  void receive(const frame& in) override;

  void on(endpoint from, const join_wanted& message);
  void on(endpoint from, const member_queried& message);
  void on(endpoint from, const join_finished& message);
  void on(endpoint from, const status_wanted& message);
  void on(endpoint from, const gone& message);

private:
  enum class stage : std::uint8_t { linking, alive, dead };
  struct entry {
    member node;
    stage now = stage::linking;
  };

  entry* find(node_id node);
  void announce();

  outbox& out_;
  std::vector<entry> entries_;  ///< In the order in which they asked to join.
};

}  // namespace troupe::detail
