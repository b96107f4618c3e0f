#pragma once

#include "client/local_view.hpp"

namespace troupe::graph::internal {

/// Thrown once another graph is served under the name, or none is.
struct outdated {};

/// A replica that takes longer may be frozen, or fetching its files after a restart.
inline constexpr std::chrono::milliseconds slowness{500};

/// One client's handles to a graph's servers. Those of a served graph are found as they are needed, and again
/// when a server has come back on another node. Thread-safe.
class server_table {
public:
  server_table(local_view& view, std::vector<handle<shard_server>> handles);

  /// Empty if the server is dead or out of reach. It waits briefly at most.
  handle<shard_server> reach(std::size_t server);
  /// After a call to it has failed.
  void doubt(std::size_t server);
  /// Asks the head where the servers are, if it answers soon. Returns false if the graph is no longer served.
  bool refresh();
  /// Whether the name still stands for this graph, or the head does not answer soon.
  bool is_current() const;

private:
  local_view& view_;
  std::mutex mutex_;
  std::vector<handle<shard_server>> handles_;
};

/// The actors that have the names of a served graph's servers now, or no id. Throws `timeout_error`.
std::vector<detail::object_id> server_ids_of(const shard_layout& layout, detail::timeout limit);

/// Empty unless the actor is known to live.
handle<shard_server> server_with_id(const detail::object_id& id);

}  // namespace troupe::graph::internal
