#include "client/server_table.hpp"

#include "actors/messages/actors.hpp"
#include "core/objects/head_calls.hpp"
#include "graphengine/shards/loaded_record.hpp"
#include "shards/registry_entries.hpp"
#include "worker/service_client.hpp"

namespace troupe::graph::internal {

std::vector<detail::object_id> server_ids_of(const shard_layout& layout, detail::timeout limit) {
  std::vector<detail::object> replies;
  detail::current_process()->with_caller([&](detail::caller& calls) {
    for (std::size_t server = 0; server < layout.servers.size(); ++server) {
      replies.push_back(swap_name(calls.objects(),
                                  {.name = {{}, served_name_space, server_name(layout, server)}},
                                  detail::wait_limit::bounded));
    }
  });
  std::vector<detail::object_id> ids;
  ids.reserve(replies.size());
  for (const detail::object& each : replies)
    ids.push_back(answer_within<detail::name_holder>(each, limit).id);
  return ids;
}

handle<shard_server> server_with_id(const detail::object_id& id) try {
  if (!id) return {};
  const auto active = detail::current_process();
  const detail::object held =
      active->request(id.at_owner(detail::port::directory), detail::reference_wanted{.id = id});
  const detail::object lives =
      active->request(id.at_owner(detail::supervisor_port), detail::actor_queried{.id = id});
  return handle<shard_server>{
      answer_within<bool>(lives, slowness) ? answer_within<detail::object>(held, slowness) : nullptr};
} catch (const object_lost_error&) {
  return {};
} catch (const timeout_error&) {
  return {};
}

server_table::server_table(local_view& view, std::vector<handle<shard_server>> handles)
    : view_{view}, handles_{std::move(handles)} {
  handles_.resize(view.known.layout.servers.size());
}

handle<shard_server> server_table::reach(std::size_t server) {
  std::unique_lock lock{mutex_};
  if (handles_[server] || !view_.is_served()) return handles_[server];
  lock.unlock();
  const handle<shard_server> found = server_with_id([&] {
    const std::scoped_lock shared{view_.mutex};
    return view_.server_ids[server];
  }());
  lock.lock();
  return handles_[server] = found;
}

void server_table::doubt(std::size_t server) {
  const std::scoped_lock lock{mutex_};
  if (view_.is_served()) handles_[server] = {};
}

bool server_table::refresh() try {
  std::vector<detail::object_id> ids = server_ids_of(view_.known.layout, slowness);
  const bool is_kept =
      view_.kept_at.load() != local_view::clock::time_point{} &&
      std::ranges::all_of(ids, [](const detail::object_id& id) { return static_cast<bool>(id); });
  {
    const std::scoped_lock shared{view_.mutex};
    view_.server_ids = std::move(ids);
  }
  return is_kept || is_current();
} catch (const timeout_error&) {
  return true;
}

bool server_table::is_current() const try {
  const shard_layout& layout = view_.known.layout;
  const auto entry = read_entry(entry_home::head, served_key(layout.name), 0, slowness);
  const std::optional<catalog> current = entry ? served_in(entry->content).current : std::nullopt;
  return current && current->layout.instance == layout.instance;
} catch (const timeout_error&) {
  return true;
}

}  // namespace troupe::graph::internal
