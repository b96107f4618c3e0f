#include "client/router.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/entropy.hpp"
#include "client/query_stream.hpp"
#include "format/typed_ids.hpp"
#include "kernels/blocks.hpp"
#include "parallel.hpp"
#include "troupe/cluster.hpp"

namespace troupe::graph::internal {
namespace {

/// A reply below the size at which it would go through the stores travels much faster.
constexpr std::size_t reply_bytes_wanted = detail::inline_bytes_max * 7 / 8;
constexpr std::size_t parts_max = 64;
constexpr std::size_t parts_at_once = 8;

/// Nothing if the server is elsewhere, or not ready.
std::optional<shard_site> near_site(const loaded_graph& graph, std::size_t server) try {
  const std::string here = this_node();
  if (graph.server_ids.empty())
    return graph.sites[server].node == here ? std::optional{graph.sites[server]} : std::nullopt;
  if (to_string(graph.server_ids[server].creator.node) != here) return std::nullopt;
  const handle<shard_server> near = server_with_id(graph.server_ids[server]);
  return near ? std::optional{near.method<&shard_server::open>().remote().get(slowness)} : std::nullopt;
} catch (const cancelled_error&) {
  throw;
} catch (const error&) {
  return std::nullopt;
}

}  // namespace

router::router(loaded_graph graph, const std::string& id)
    // The key is a copy, since a new view takes the catalog.
    : view_{view_named(std::string{graph.server_ids.empty() ? id : graph.known.layout.instance},
                       [&] { return new_view(graph); })},
      servers_{*view_, std::move(graph.servers)} {}

std::shared_ptr<local_view> router::new_view(loaded_graph& graph) const {
  auto view = std::make_shared<local_view>(std::move(graph.known));
  const shard_layout& layout = view->known.layout;
  view->server_ids = graph.server_ids;
  for (std::size_t server = 0; server < layout.servers.size(); ++server) {
    const std::optional<shard_site> site = near_site(graph, server);
    if (!site || site->node != this_node()) continue;
    view->replicas.back().first = server;
    for (const std::size_t shard : layout.servers[server]) {
      if (view->is_on_this_node[shard]) continue;
      view->is_on_this_node[shard] = true;
      local_view::replica_set& replicas = view->replicas[shard];
      replicas.first = std::ranges::find(replicas.servers, server) - replicas.servers.begin();
    }
    try {
      if (view->known.is_direct) map_shards(view->buckets, layout, server, site->copies);
    } catch (const input_error&) {
      // The files are gone or the server has restarted, so queries go to the actor instead.
    }
  }
  view->is_all_local = std::ranges::all_of(view->buckets, [](const auto& each) { return each != nullptr; });
  return view;
}

void router::require_lease(bool is_snapshot) const {
  if (!view_->is_served()) return;
  const version_state worst = is_snapshot ? version_state::replaced : version_state::current;
  if (is_snapshot) keep_for_snapshot();
  const local_view::clock::time_point now = local_view::clock::now();
  if (view_->last_state <= worst && now >= view_->leased_until.load()) {
    std::list<replicated_call> calls;
    calls.emplace_back(*view_, servers_, view_->known.layout.shard_count,
                       [](const handle<shard_server>& server) {
                         return detail::inside_of(server.method<&shard_server::known_state>().remote());
                       });
    const auto told = detail::decode<version_state>(calls.front().await(calls));
    // Another thread may have heard later news first.
    for (version_state known = view_->last_state;
         known < told && !view_->last_state.compare_exchange_weak(known, told);) {
    }
    view_->leased_until = now + version_lease;
  }
  if (view_->last_state > worst) throw outdated{};
}

// Servers are ended only after the head's entry has changed, and only if they have not been told to stay.
void router::begin_snapshot() const {
  view_->kept_at = local_view::clock::time_point{};
  keep_for_snapshot();
  if (!servers_.is_current()) throw outdated{};
}

void router::keep_for_snapshot() const {
  const local_view::clock::time_point now = local_view::clock::now();
  if (now < view_->kept_at.load() + snapshot_time / 30 &&
      view_->kept_at.load() != local_view::clock::time_point{})
    return;
  view_->kept_at = now;
  std::vector<detail::object> told;
  for (std::size_t number = 0; number < view_->known.layout.servers.size(); ++number) {
    if (const handle<shard_server> server = servers_.reach(number))
      told.push_back(detail::inside_of(server.method<&shard_server::keep_for_snapshot>().remote()));
  }
  detail::wait_for(told, told.size(), slowness);
  for (const detail::object& each : told) {
    // Reading a failure keeps it from being reported as unread. The next query meets its cause.
    try {
      detail::get_value(each, std::chrono::nanoseconds{0});
    } catch (const error&) {
    }
  }
}

answer router::ask(const items& asked, const query& what) const {
  if (view_->is_all_local || asked.size() == 0) {
    view_->meter.count(asked);
    return run(view_->buckets, asked, what);
  }
  query_stream stream{*view_, servers_, what, false};
  stream.send(asked);
  const auto [answers, positions] = stream.receive();
  return merge(answers, positions);
}

void router::ask_in_parts(const items& asked, const query& what, std::size_t item_bytes,
                          detail::function_ref<void(const answer&)> use) const {
  const std::size_t count = asked.size();
  const std::size_t step = view_->is_all_local
                               ? items_per_thread
                               : std::max(reply_bytes_wanted / item_bytes * view_->known.layout.shard_count,
                                          count / parts_max + 1);
  const std::size_t parts = (count + step - 1) / step;
  if (parts <= 1) return use(ask(asked, what));
  const auto part = [&](std::size_t number) {
    return asked.slice(number * count / parts, (number + 1) * count / parts);
  };
  if (view_->is_all_local) {
    view_->meter.count(asked);
    std::vector<answer> made(parts);
    return make_ahead(
        parts, [&](std::size_t number) { made[number] = run(view_->buckets, part(number), what); },
        [&](std::size_t number) { use(std::exchange(made[number], {})); });
  }
  query_stream stream{*view_, servers_, what, true};
  for (std::size_t sent = 0, done = 0; done < parts; ++done) {
    for (; sent < std::min(parts, done + parts_at_once); ++sent) stream.send(part(sent));
    const auto [answers, positions] = stream.receive();
    use(merge(answers, positions));
  }
}

integers router::times_for(std::size_t count, const timestamps& given) const {
  const integers& times = given.values();
  if (times.size() == 0) return times;
  if (!info().temporal) throw input_error{"this graph has no times, so it takes no timestamps"};
  if (times.size() == count) return times;
  if (times.size() == 1) return integers::from(std::vector(count, times[0]));
  throw input_error{fmt::format("there are {} timestamps for {} items", times.size(), count)};
}

items router::items_for(const node_ids& nodes, const timestamps& given) const {
  const integers& ids = nodes.values();
  if (const auto* const bare = info().has_ids_per_type ? std::ranges::find_if(ids, lacks_type) : ids.end();
      bare != ids.end()) {
    throw input_error{
        fmt::format("each node type of this graph has ids of its own, so the id {} needs a type: the "
                    "client's `ids_of(\"{}\", ids)` adds one",
                    *bare, info().node_types.front().name)};
  }
  return {ids, times_for(ids.size(), given)};
}

std::uint64_t seed_or_fresh(const sampling_seed& given) {
  return given ? std::uint64_t{*given} : detail::fresh_seed();
}

}  // namespace troupe::graph::internal
