#pragma once

#include <mutex>

#include "client/router.hpp"
#include "troupe/graph/client.hpp"

namespace troupe::graph::internal {

/// What the copies of a client share. The catalog is fetched by the first query, so that a process that only
/// passes a client on never waits.
class link {
public:
  explicit link(client_state state) : state_{std::move(state)} {}

  client_state state() const;
  /// The state of a client that keeps to the version of these `routes`.
  client_state state_of_snapshot(const router& routes) const;

  /// Throws `input_error` if a served graph has been stopped.
  std::shared_ptr<const router> current();
  /// After these routes have thrown `outdated`.
  void move_on(const router& old);
  /// Keeps a summary for as long as the link lives.
  const summary& keep(const router& routes);

private:
  std::shared_ptr<const router> fetch();

  mutable std::mutex mutex_;
  client_state state_;
  std::shared_ptr<const router> routes_;
  std::map<std::string, summary> summaries_;  ///< By version.
};

/// Nothing if no graph of that name is served. Waits for a head that is away.
std::optional<loaded_graph> find_served(const std::string& name);

}  // namespace troupe::graph::internal

template <class Ask>
auto troupe::graph::client::with_router(const Ask& ask) const {
  if (!link_) throw input_error{"this graph client is empty: it was default-constructed or moved from"};
  while (true) {
    const std::shared_ptr<const internal::router> routes = link_->current();
    try {
      return ask(*routes);
    } catch (const internal::outdated&) {
      link_->move_on(*routes);
    }
  }
}
