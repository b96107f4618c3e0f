#pragma once

#include <optional>
#include <vector>

#include "base/resources.hpp"
#include "protocol/messages/scheduling.hpp"
#include "troupe/cluster.hpp"

namespace troupe::detail {

/// As users see it.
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

  /// Whether the node is large enough, were it idle. One that is being drained takes only what names it.
  bool suits(node_id node, const demand& needs) const;

  /// Suitable nodes in turn, for actors.
  std::optional<node_id> next_to_spread(const demand& needs);
  /// Suitable nodes other than this one in turn, for work that finds no room here.
  std::optional<node_id> next_to_try(const demand& needs);
  /// The same order, for work that keeps its own place in it and so meets every node.
  std::optional<node_id> next_after(node_id tried, const demand& needs) const;

  /// The node that `needs` would rather have, if it is there and suits.
  std::optional<node_id> preferred(const demand& needs) const;

  /// Why no node suits.
  failure unschedulable(const std::string& label, const demand& needs) const;

private:
  void plan_rounds();
  std::optional<node_id> next_suitable(std::size_t& cursor, const demand& needs, bool skip_self) const;

  node_id self_;
  std::vector<member> members_;
  std::size_t spread_cursor_ = 0;
  std::size_t try_cursor_ = 0;
  std::size_t stride_ =
      1;  ///< Has no factor in common with the number of members, so a round meets them all.
};

}  // namespace troupe::detail
