#include "client/link.hpp"

#include <fmt/core.h>

#include "shards/registry_entries.hpp"
#include "troupe/runtime.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::chrono::seconds catalog_wait_max{60};

}  // namespace

std::optional<loaded_graph> find_served(const std::string& name) {
  const auto deadline = std::chrono::steady_clock::now() + catalog_wait_max;
  while (true) {
    try {
      const auto entry = read_entry(entry_home::head, served_key(name), 0);
      std::optional<catalog> current = entry ? served_in(entry->content).current : std::nullopt;
      if (!current) return std::nullopt;
      return loaded_graph{.known = *current, .server_ids = server_ids_of(current->layout, {})};
    } catch (const timeout_error&) {
      if (std::chrono::steady_clock::now() >= deadline) throw;
    }
  }
}

client_state link::state() const {
  const std::scoped_lock lock{mutex_};
  return state_;
}

client_state link::state_of_snapshot(const router& routes) const {
  local_view& view = routes.view();
  if (!view.is_served()) return state();
  std::unique_lock lock{view.mutex};
  const loaded_graph own{.known = view.known, .server_ids = view.server_ids};
  lock.unlock();
  return {detail::inside_of(put(own)), view.known.layout.name, view.known.layout.instance};
}

// No lock is held across a wait. Threads that race here fetch the same.
std::shared_ptr<const router> link::fetch() {
  client_state known = state();
  std::optional<loaded_graph> graph;
  try {
    if (known.stored) graph = ref<loaded_graph>{known.stored}.get(catalog_wait_max);
  } catch (const object_lost_error&) {
    if (known.name.empty()) throw;
  }
  if (!graph) {
    graph = find_served(known.name);
    if (!graph) throw input_error{fmt::format("the graph '{}' has been stopped", known.name)};
    if (!known.version.empty() && graph->known.layout.instance != known.version)
      throw input_error{
          fmt::format("the graph '{}' has been replaced, and this snapshot of it has ended", known.name)};
    known.stored = detail::inside_of(put(*graph));
  }
  auto routes = std::make_shared<const router>(std::move(*graph), detail::id_of(known.stored));
  const std::scoped_lock lock{mutex_};
  if (routes_) return routes_;
  state_.stored = std::move(known.stored);
  return routes_ = std::move(routes);
}

std::shared_ptr<const router> link::current() {
  while (true) {
    std::unique_lock lock{mutex_};
    std::shared_ptr<const router> routes = routes_;
    const bool is_snapshot = !state_.version.empty();
    lock.unlock();
    if (!routes) routes = fetch();
    try {
      routes->require_lease(is_snapshot);
      return routes;
    } catch (const outdated&) {
      move_on(*routes);
    }
  }
}

void link::move_on(const router& old) {
  // Other clients in this process need not find this out for themselves.
  version_state before = old.view().last_state;
  while (before < version_state::replaced &&
         !old.view().last_state.compare_exchange_weak(before, version_state::replaced)) {
  }
  const std::scoped_lock lock{mutex_};
  if (routes_.get() != &old) return;
  routes_ = nullptr;
  state_.stored = nullptr;
}

const summary& link::keep(const router& routes) {
  const std::scoped_lock lock{mutex_};
  return summaries_.try_emplace(routes.view().version, routes.info()).first->second;
}

}  // namespace troupe::graph::internal
