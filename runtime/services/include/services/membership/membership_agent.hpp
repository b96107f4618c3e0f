#pragma once

#include "protocol/messages/membership.hpp"
#include "services/membership/fencing_lease.hpp"
#include "services/membership/head_requests.hpp"

namespace troupe::detail {

/// A node's side of membership. It also forwards requests to the head, which may be away or restarted.
class membership_agent final : public service {
public:
  class environment_hooks {
  public:
    virtual bool is_linked(node_id node) = 0;
    /// Cuts the link for good, even if it has not been made yet.
    virtual void cut(node_id node) = 0;
    virtual void name_drain_target(node_id node, node_id drain_target) = 0;
    virtual void revoke(std::span<const std::uint64_t> serials) = 0;
    /// Results in a `head_linked` message, or in the end of the node.
    virtual void reconnect_to_head() = 0;
    virtual void end_node(bool start_anew) = 0;

  protected:
    ~environment_hooks() = default;
  };

  /// `head` is empty unless this node is the head. A private node is its own head, and has no `links`.
  membership_agent(outbox& out, node_id head, environment_hooks* links);

  void receive(const frame& in) override;
  bool is_idle() const { return requests_.empty(); }

  void on(endpoint from, member_list_changed message);
  void on(endpoint from, const link_lost& message);
  void on(endpoint from, const head_linked& message);
  void on(endpoint from, const node_dismissed& message);
  void on(endpoint from, head_asked message);
  void on(endpoint from, const names_frozen& message);

private:
  void set_head(node_id head);
  void report_missing(node_id node);

  outbox& out_;
  environment_hooks* links_;
  member_list known_;
  node_id dialled_;  ///< The head, even before it has taken this node back.
  head_requests requests_;
  fencing_lease fencing_lease_;
  bool are_names_frozen_ = false;
};

}  // namespace troupe::detail
