#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "objects/object_table.hpp"

namespace troupe::detail {

/// The owner of every object that was created on this node and has left its creator: it counts the holds and
/// hands out the value, so the object outlives the process that made it.
///
/// A sender grants the receiver's hold, and does so before it releases its own. The receiver's release may
/// overtake that grant, so counts are signed and an object lives while any differs from zero. That is safe:
/// the sender of the oldest grant still under way is itself counted above zero.
class directory final : public service {
public:
  explicit directory(outbox& out) : out_{out}, objects_{out} {}

  void receive(const frame& in) override;

  std::size_t size() const { return entries_.size(); }

  void on(endpoint from, const published& message);
  void on(endpoint from, const publication_settled& message);
  void on(endpoint from, resolved message);
  void on(endpoint from, const holds_changed& message);
  void on(endpoint from, const value_wanted& message);
  void on(endpoint from, const hold_wanted& message);
  void on(endpoint from, const gone& message);

private:
  struct entry {
    /// False while only others have spoken of the object, having been quicker than its creator.
    bool published = false;
    endpoint keeper;
    std::map<endpoint, std::int64_t> holds;
    std::optional<outcome> result;
    std::vector<endpoint> readers;
  };

  entry& find_or_query(const object_id& id);
  void change_hold(const object_id& id, entry& held, endpoint holder, std::int64_t delta);
  void settle(const object_id& id, entry& held, outcome result);
  void forget_if_unheld(const object_id& id);

  outbox& out_;
  object_table objects_;  ///< For the refs inside values.
  std::unordered_map<object_id, entry> entries_;
  /// What each endpoint holds or has yet to publish, so that its death costs no scan of everything.
  std::unordered_map<endpoint, std::set<object_id>> concerns_;
};

}  // namespace troupe::detail
