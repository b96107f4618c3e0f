#pragma once

#include <list>
#include <set>
#include <unordered_map>

#include "protocol/messages/membership.hpp"

namespace troupe::detail {

/// A reminder that one of the membership's deadlines may have passed.
struct membership_reminder {};
struct growth_lapsed {};

/// Which nodes belong to the cluster.
///
/// A node whose link to the head breaks is *lost*, and the others cut their links to it. It is *dead* once it
/// is known to have ended, or once the head has reached a majority and the node's fencing lease has run out.
class membership final : public service {
public:
  class environment_hooks {
  public:
    struct record {
      member node;
      node_id folder_id{};
      bool is_known_to_all = false;
    };

    /// The members that were not dead when the previous head ended.
    virtual std::vector<record> remembered() = 0;
    /// Throws `error`.
    virtual void remember(const record& changed) = 0;
    /// Forgets a dead node, which must start anew if it dials again.
    virtual void forget(node_id node) = 0;
    /// Returns false if the head cannot tell whether the node has ended.
    virtual bool has_ended(const member& node) = 0;
    virtual void on_states(function_ref<std::vector<member_status>()> states) = 0;
    /// Links are never made again, so only a new head can take back the nodes that this one has lost.
    virtual void replace_head() = 0;

  protected:
    ~environment_hooks() = default;
  };

  membership(outbox& out, environment_hooks& head);

  void receive(const frame& in) override;

  void on(endpoint from, const join_wanted& message);
  void on(endpoint from, const member_queried& message);
  void on(endpoint from, const join_finished& message);
  void on(endpoint from, const return_wanted& message);
  void on(endpoint from, const member_list_seen& message);
  void on(endpoint from, const fencing_lease_queried& message);
  void on(endpoint from, const status_wanted& message);
  void on(endpoint from, const drain_wanted& message);
  void on(endpoint from, const drain_ended& message);
  void on(endpoint from, const growth_offered& message);
  void on(endpoint from, const growth_lapsed& message);
  void on(endpoint from, const revocations_changed& message);

  // In membership_losses.cpp.
  void on(endpoint from, const gone& message);
  void on(endpoint from, const node_left& message);
  void on(endpoint from, const return_refused& message);
  void on(endpoint from, const link_missing& message);
  void on(endpoint from, const fencing_awaited& message);
  void on(endpoint from, const dismissal_wanted& message);
  void on(endpoint from, const cluster_stopped& message);
  void on(endpoint from, const membership_reminder& message);

private:
  using enum member_state;

  struct entry : member_status {
    std::uint64_t joined_in = 0;  ///< A generation of the member list, as are the next two.
    std::uint64_t seen = 0;
    std::uint64_t dismissed_in = 0;
    node_id folder_id{};
    bool has_ended = false;
    bool is_known_to_all = false;  ///< If false, the next head gives it no vote on absent members.
  };

  entry* find(node_id node);
  std::size_t count(member_state state) const;
  std::vector<member_status> states() const;
  void enter(entry added);
  void admit(std::span<entry* const> newcomers);
  void admit_joiners();
  void offer_growth(const std::optional<resource_set>& size);
  /// Stores and announces a member's new description. Throws `error`.
  void describe_anew(entry& changed, member node);
  /// The `newcomers` are not told, and are alive from then on.
  void announce(member_list_changed news, std::span<entry* const> newcomers = {});
  void tell(node_id node, const value& news);
  bool is_seen_by_all(std::uint64_t generation) const;
  deadline remind_in(std::chrono::milliseconds delay);
  void settle();
  void take_notes_soon();
  void note_who_is_known();

  void lose(entry& missing);
  void judge();
  bool has_majority() const;
  void declare_dead(entry& ended);
  void expel_until_all_are_linked();

  outbox& out_;
  environment_hooks& head_;
  std::list<entry> entries_;  ///< In the order in which they asked to join.
  std::unordered_map<node_id, entry*> by_id_;
  std::uint64_t generation_ = 0;
  std::map<node_id, node_id> drain_targets_;
  std::vector<std::uint64_t> revoked_;
  endpoint autoscaler_;
  deadline growth_lapses_at_{};  ///< While there is no autoscaler.

  /// The nodes that have their links and wait to be announced together, with their requests.
  std::vector<std::pair<node_id, object_id>> joiners_;
  deadline next_admission_{};

  /// The head's own join or stop, which waits a while for the other nodes to come or go.
  object_id own_request_;
  deadline own_request_due_{};
  bool is_stopping_ = false;
  deadline returns_due_ = never;
  deadline notes_due_ = never;

  std::uint64_t last_loss_in_ = 0;  ///< The generation of the latest loss; 0 while no node is lost.
  deadline verdict_due_ = never;
  std::multimap<endpoint, object_id> silences_awaited_;
  std::set<std::pair<node_id, node_id>> missing_links_;
  deadline expulsions_due_ = never;
  std::set<node_id> to_dismiss_;  ///< Dismissed once every node knows their drain targets.
};

}  // namespace troupe::detail
