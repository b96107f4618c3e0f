#pragma once

#include <optional>
#include <vector>

#include "base/resources.hpp"
#include "protocol/messages/scheduling.hpp"
#include "troupe/cluster.hpp"

namespace troupe::detail {

node_info describe(const member& node);

/// What a scheduler knows of the nodes: their sizes, but not their load, which it learns by asking. So an
/// idle cluster is silent, and a node's messages do not grow with the cluster.
class cluster_view {
public:
  explicit cluster_view(const member& self);

  void update(members_changed news);
  void remove(node_id node);

  const std::vector<member>& members() const { return members_; }

  bool is_draining() const;

  /// Whether the node would have room if idle. A draining node suits only work that asks for it by name.
  bool suits(node_id node, const demand& needs) const;

  /// Whether the work should wait for a new node, rather than fail for lack of one.
  bool awaits_node(const demand& needs) const;

  /// Picks the suitable nodes round-robin, to spread actors.
  std::optional<node_id> next_to_spread(const demand& needs);
  /// Picks the other suitable nodes round-robin, for work that finds no room here.
  std::optional<node_id> next_to_try(const demand& needs);
  /// Like `next_to_try`, but the request keeps its own position, so that it visits every node.
  std::optional<node_id> next_after(node_id tried, const demand& needs) const;

  /// The node that `needs` prefers, if that node is a member and suits.
  std::optional<node_id> preferred(const demand& needs) const;

  /// Explains why no node suits.
  failure unschedulable(const std::string& label, const demand& needs) const;

private:
  void plan_rounds();
  std::optional<node_id> next_suitable(std::size_t& cursor, const demand& needs, bool skip_self) const;

  node_id self_;
  std::vector<member> members_;
  std::size_t spread_cursor_ = 0;
  std::size_t try_cursor_ = 0;
  std::size_t stride_ = 1;  ///< Coprime to the member count, so a round meets all.
};

}  // namespace troupe::detail
