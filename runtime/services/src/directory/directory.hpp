#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/byte_budget.hpp"
#include "core/objects/object_table.hpp"
#include "protocol/messages/causes.hpp"

namespace troupe::detail {

/// Owns every object that was created on this node and has left its creator. It counts the references and
/// hands out the value, so the object outlives the process that made it.
///
/// A sender grants the receiver's reference before it releases its own. The receiver's release may overtake
/// that grant, so counts are signed and an object lives while any differs from zero. That is safe: the sender
/// of the oldest grant still under way is itself counted above zero.
///
/// A sender can die between a grant and its frame. So references are counted by granter too, and the
/// references that a dead process granted are counted again.
class directory final : public service {
public:
  /// The values that are too small for the store are kept here, up to as many bytes as the store has.
  explicit directory(outbox& out, std::uint64_t store_bytes = 0)
      : out_{out}, objects_{out}, values_{std::max(store_bytes, std::uint64_t{256} << 20)} {}

  void receive(const frame& in) override;
  bool is_idle() const { return entries_.empty(); }

  void on(endpoint from, const published& message);
  void on(endpoint from, orphan_spec_sent message);
  void on(endpoint from, const publication_settled& message);
  void on(endpoint from, resolved message);
  void on(endpoint from, const result_cancelled& message);
  void on(endpoint from, const failure_left_unread& message);
  void on(endpoint from, const failure_ignored& message);
  void on(endpoint from, const references_changed& message);
  void on(endpoint from, const references_recounted& message);
  void on(endpoint from, const value_wanted& message);
  void on(endpoint from, const reference_wanted& message);
  void on(endpoint from, const wait_probed& message);
  void on(endpoint from, const gone& message);
  void on(endpoint from, const cause_wanted& message);
  void on(endpoint from, const holders_wanted& message);
  void on(endpoint from, const pending_counted& message);
  void on(endpoint from, const handover_wanted& message);
  void on(endpoint from, objects_handed_over message);

private:
  struct reference {
    endpoint holder;
    endpoint granter;
    friend auto operator<=>(const reference&, const reference&) = default;
  };

  struct entry {
    /// False while messages about the object have arrived but its creator's `published` has not.
    bool published = false;
    group_id made_by{};
    endpoint manager;
    endpoint producer;  ///< The creator, or the runner once the creator has died.
    std::map<reference, std::int64_t> references;
    std::set<endpoint> concerned;  ///< The endpoints that list this object in `concerns_`.
    std::optional<value> orphan;
    std::optional<outcome> result;
    std::vector<endpoint> readers;
    int times_read = 0;  ///< Requests for the value, minus those reported as unread.
    endpoint unread_by;
    byte_budget::charge kept;  ///< For the orphan spec or the result.
  };

  entry& find_or_query(const object_id& id);
  void concern(endpoint party, const object_id& id, entry& held);
  void change_reference(const object_id& id, entry& held, reference which, std::int64_t delta);
  void on_creator_gone(const object_id& id, entry& held, const gone& death);
  void settle(const object_id& id, entry& held, outcome result);
  void forget_if_unheld(const object_id& id);
  /// Charges `content` to the budget in place of the entry's last value. Returns false if there is no room.
  bool try_to_keep(entry& held, const value& content);

  outbox& out_;
  object_table objects_;  ///< For the refs inside values.
  byte_budget values_;
  std::unordered_map<object_id, entry> entries_;
  /// What each endpoint has created, held or granted, so that its death costs no scan of everything.
  std::unordered_map<endpoint, std::set<object_id>> concerns_;
};

}  // namespace troupe::detail
