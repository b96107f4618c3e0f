#pragma once

#include "base/ranges.hpp"
#include "client/server_table.hpp"

namespace troupe::graph::internal {

/// What a client's ref points to.
struct loaded_graph {
  catalog known{};
  // Of a graph without a name, which lives by these handles.
  std::vector<handle<shard_server>> servers{};
  std::vector<shard_site> sites{};
  /// Of a served graph, as they were when it was found.
  std::vector<detail::object_id> server_ids{};
};

/// One client's way to one version of a graph. Thread-safe. A shard that is lost or late is named in the
/// error.
class router {
public:
  /// `id` is the same for all clients of a graph without a name.
  router(loaded_graph graph, const std::string& id);

  local_view& view() const { return *view_; }
  const summary& info() const { return view_->info; }

  /// Throws `outdated` unless a served graph may still answer.
  void require_lease(bool is_snapshot) const;
  /// Throws `outdated` if its servers may have been ended already.
  void begin_snapshot() const;

  answer ask(const items& asked, const query& what) const;
  /// Gives the answers for consecutive parts of the items, each while later ones are being made. An item's
  /// answer takes about `item_bytes`.
  void ask_in_parts(const items& asked, const query& what, std::size_t item_bytes,
                    detail::function_ref<void(const answer&)> use) const;
  /// Like `ask`, but through this node's cache, and with no more copies than it takes.
  any_tensor read_rows(const items& asked, const dense_query& what) const;

  /// A time for each of `count` items, or none. Throws `input_error` for a wrong count or a static graph.
  integers times_for(std::size_t count, const timestamps& given) const;
  /// Throws `input_error` for an id that lacks the node type which the graph needs.
  items items_for(const node_ids& nodes, const timestamps& given = {}) const;

private:
  std::shared_ptr<local_view> new_view(loaded_graph& graph) const;
  void keep_for_snapshot() const;

  const std::shared_ptr<local_view> view_;
  mutable server_table servers_;
};

std::uint64_t seed_or_fresh(const sampling_seed& given);

using detail::within;

}  // namespace troupe::graph::internal
