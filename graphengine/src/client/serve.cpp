// A served graph has a detached actor on each of its nodes, and no part whose loss takes another with it. The
// head keeps its catalog under its name.

#include <fmt/core.h>

#include <algorithm>

#include "base/entropy.hpp"
#include "client/link.hpp"
#include "client/load.hpp"
#include "graphengine/shards/loaded_record.hpp"
#include "shards/registry_entries.hpp"
#include "troupe/actor.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::graph {
namespace internal {

/// Runs on the server's node, since a detached actor depends on the node that makes it.
handle<shard_server> start_graph_server(const shard_layout& layout, std::size_t number,
                                        const shard_site& earlier) {
  const int calls = calls_per_shard * std::clamp(static_cast<int>(layout.servers[number].size()), 1, 4);
  return actor<shard_server>({.name = server_name(layout, number),
                              .name_space = served_name_space,
                              .detached = true,
                              .max_restarts = -1,
                              .max_concurrency = calls,
                              .prefer_node = this_node()})
      .remote(layout, number, handle<shard_server>{}, earlier);
}

}  // namespace internal

namespace {

using namespace internal;

/// A server that is silent for this long finds out by itself what it has missed.
constexpr std::chrono::seconds silence_max{2};

/// Fills in the layout's servers, and returns the node of each.
std::vector<std::string> place_servers(shard_layout& layout, const load_options& options) {
  const std::vector<std::string> homes = nodes_for(options);
  std::vector<std::string> places{this_node()};
  for (std::size_t shard = 0; shard < layout.shard_count; ++shard) {
    for (std::size_t copy = 0; std::cmp_less(copy, options.replicas.value()); ++copy) {
      const std::string& home = homes[(shard + copy) % homes.size()];
      std::size_t server = 0;
      while (server < places.size() &&
             (places[server] != home || std::ranges::count(layout.servers[server], shard) > 0))
        ++server;
      if (server == places.size()) {
        places.push_back(home);
        layout.servers.emplace_back();
      }
      layout.servers[server].push_back(shard);
    }
  }
  return places;
}

/// Those that can be reached.
std::vector<handle<shard_server>> servers_of(const shard_layout& layout) {
  std::vector<handle<shard_server>> found;
  for (const detail::object_id& id : server_ids_of(layout, {})) {
    if (handle<shard_server> server = server_with_id(id)) found.push_back(std::move(server));
  }
  return found;
}

/// Calls a method on all of them at once, and passes on the results that come in time.
template <auto Method>
void ask_each(const std::vector<handle<shard_server>>& servers, const auto& use) {
  std::vector<decltype(servers.front().method<Method>().remote())> results;
  results.reserve(servers.size());
  for (const handle<shard_server>& each : servers) results.push_back(each.method<Method>().remote());
  const auto deadline = std::chrono::steady_clock::now() + silence_max;
  for (std::size_t i = 0; i < servers.size(); ++i) {
    try {
      use(servers[i], results[i].get(std::max(deadline - std::chrono::steady_clock::now(), {})));
    } catch (const cancelled_error&) {
      throw;
    } catch (const error&) {
      // It has ended, or will once it hears from the head.
    }
  }
}

/// Call once the head's entry no longer names these graphs. When it returns, only snapshots read them.
void retire(const std::vector<shard_layout>& layouts) {
  if (layouts.empty()) return;
  for (const shard_layout& each : layouts) {
    ask_each<&shard_server::is_needed>(servers_of(each),
                                       [](const handle<shard_server>& server, bool is_needed) {
                                         if (!is_needed) kill(server);
                                       });
  }
  const detail::object never_raised = detail::new_signal();
  detail::wait_for({&never_raised, 1}, 1, version_lease);
}

/// `change` gives the graphs that are no longer named, which this returns.
std::vector<shard_layout> change_served(const std::string& name, const auto& change) {
  std::vector<shard_layout> former;
  change_entry(entry_home::head, served_key(name), [&](const detail::buffer& before) {
    auto entry = served_in(before);
    former = change(entry);
    return entry.current || entry.starting ? encoded_entry(entry) : detail::buffer{};
  });
  return former;
}

std::vector<handle<shard_server>> start_servers(const shard_layout& layout,
                                                const std::vector<std::string>& places,
                                                const std::optional<shard_layout>& former) {
  // A node need not fetch the layers that it has for the graph that is being replaced.
  std::map<std::string, shard_site> earlier;
  if (former)
    ask_each<&shard_server::open>(
        servers_of(*former), [&](const auto&, const shard_site& site) { earlier.emplace(site.node, site); });
  std::vector<ref<handle<shard_server>>> starting;
  starting.reserve(places.size());
  for (std::size_t number = 0; const std::string& place : places) {
    starting.push_back(task<start_graph_server>({.max_retries = 0, .cpus = 0, .node = place})
                           .remote(layout, number, earlier[place]));
    // The others fetch their files from the first.
    if (number++ == 0) starting.front().get();
  }
  return get(starting);
}

}  // namespace

client serve(const std::string& name, const std::filesystem::path& folder, const load_options& options) {
  if (name.empty()) throw input_error{"a served graph needs a name"};
  catalog graph = plan_loading(folder, options);
  shard_layout& layout = graph.layout;
  layout.name = name;
  layout.instance = fmt::format("{:016x}", detail::fresh_seed());
  const std::vector<std::string> places = place_servers(layout, options);
  const auto is_starting = [&](const served_entry& entry) {
    return entry.starting && entry.starting->instance == layout.instance;
  };

  std::optional<shard_layout> former;
  change_served(name, [&](served_entry& entry) {
    former = entry.current ? std::optional{entry.current->layout} : std::nullopt;
    entry.starting = layout;
    return std::vector<shard_layout>{};
  });
  std::vector<shard_layout> replaced;
  try {
    await_opening(graph, start_servers(layout, places, former));
    replaced = change_served(name, [&](served_entry& entry) {
      if (!is_starting(entry))
        throw input_error{
            fmt::format("the graph '{}' was stopped or served anew while this one was loading", name)};
      const served_entry before = std::exchange(entry, {.current = graph});
      return before.current ? std::vector{before.current->layout} : std::vector<shard_layout>{};
    });
  } catch (...) {
    retire(change_served(name, [&](served_entry& entry) {
      if (is_starting(entry)) entry.starting.reset();
      return std::vector{layout};
    }));
    throw;
  }
  retire(replaced);
  return find(name);
}

client find(const std::string& name) {
  const std::optional<loaded_graph> graph = find_served(name);
  if (!graph)
    throw input_error{
        fmt::format("no graph named '{}' is served{}", name,
                    detail::keeps_records()
                        ? "; `troupe graph serve` starts one"
                        : " on this program's private node; TROUPE_ADDRESS=auto joins a running cluster")};
  return codec<client>::decode({detail::inside_of(put(*graph)), name});
}

void stop(const std::string& name) {
  retire(change_served(name, [&](served_entry& entry) {
    std::vector<shard_layout> former;
    if (entry.current) former.push_back(entry.current->layout);
    if (entry.starting) former.push_back(*entry.starting);
    if (former.empty()) throw input_error{fmt::format("no graph named '{}' is served", name)};
    entry = {};
    return former;
  }));
}

}  // namespace troupe::graph
