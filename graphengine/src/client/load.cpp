#include "client/load.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/replicated_call.hpp"
#include "graphengine/shards/loaded_record.hpp"
#include "readers/cached_conversion.hpp"
#include "troupe/actor.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/job.hpp"

namespace troupe::graph {
namespace {

using namespace internal;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

/// Effectively unlimited, but far from overflowing a clock.
constexpr std::chrono::duration<double> timeout_max = std::chrono::years{10};
constexpr int replicas_max = 64;

void record_shards(const loaded_graph& graph) {
  const shard_layout& layout = graph.known.layout;
  loaded_record made{.folder = layout.folder};
  made.shards.resize(layout.shard_count);
  for (std::size_t server = 1; server < layout.servers.size(); ++server)
    made.shards[layout.servers[server].front()].push_back(
        detail::id_of(detail::inside_of(graph.servers[server])));
  detail::record_once(loaded_key_prefix + made.shards.at(0).at(0),
                      detail::encode(made, detail::large_values::on_heap));
}

}  // namespace

// This node comes first, so that a graph of one shard is read directly.
std::vector<std::string> internal::nodes_for(const load_options& options) {
  std::vector<std::string> living;
  for (const node_info& each : nodes()) living.push_back(each.id);
  for (const std::string& id : options.nodes) {
    if (std::ranges::count(living, id) == 0) throw input_error{fmt::format("there is no node '{}'", id)};
  }
  std::ranges::rotate(living, std::ranges::find(living, this_node()));
  return options.nodes.empty() ? living : options.nodes;
}

catalog internal::plan_loading(const std::filesystem::path& folder, const load_options& options) {
  within("shards", options.shards, 0, INT32_MAX);
  within("replicas", options.replicas, 1, replicas_max);
  if (!(options.timeout.count() > 0))
    throw input_error{fmt::format("timeout must be positive, not {} s", options.timeout.count())};
  const std::uint64_t cache_bytes = within("cache_bytes", options.cache_bytes, 0);
  const std::filesystem::path converted = loadable(folder);
  const manifest stored = read_manifest(converted);
  const std::size_t wanted = options.shards > 0 ? options.shards.value() : stored.shards;
  const std::size_t shards = std::min(wanted > 0 ? wanted : nodes_for(options).size(), stored.bucket_count());
  return {{absolute(converted), stored.files(), shards, {{}}, options.ship},
          stored,
          std::chrono::ceil<milliseconds>(std::min(options.timeout, timeout_max)).count(),
          options.direct,
          cache_bytes};
}

std::vector<shard_site> internal::await_opening(const catalog& graph,
                                                const std::vector<handle<shard_server>>& servers) {
  const steady_clock::time_point deadline = steady_clock::now() + time_to_open(graph.layout);
  const auto time_left = [&] { return std::max(deadline - steady_clock::now(), {}); };
  servers.front().method<&shard_server::keep_all_files>({.max_retries = 2}).remote().get(time_left());
  std::vector<shard_site> sites;
  for (const handle<shard_server>& each : servers) {
    try {
      sites.push_back(each.method<&shard_server::open>({.max_retries = 2}).remote().get(time_left()));
    } catch (const timeout_error&) {
      const std::vector<std::size_t>& own = graph.layout.servers[sites.size()];
      throw timeout_error{fmt::format("{} did not open its files in time",
                                      shard_name(graph.layout, own.empty() ? 0 : own.front()))};
    }
  }
  return sites;
}

client load(const std::filesystem::path& folder, const load_options& options) {
  loaded_graph graph{plan_loading(folder, options)};
  shard_layout& layout = graph.known.layout;
  const std::vector<std::string> homes = nodes_for(options);
  std::vector<std::string> places{this_node()};
  for (std::size_t shard = 0; shard < layout.shard_count; ++shard) {
    for (std::size_t copy = 0; std::cmp_less(copy, options.replicas.value()); ++copy) {
      layout.servers.push_back({shard});
      places.push_back(homes[(shard + copy) % homes.size()]);
    }
  }
  for (std::size_t server = 0; const std::string& place : places) {
    const handle<shard_server> source = server == 0 ? handle<shard_server>{} : graph.servers.front();
    graph.servers.push_back(
        actor<shard_server>({.max_restarts = -1, .max_concurrency = calls_per_shard, .prefer_node = place})
            .remote(layout, server++, source, shard_site{}));
  }
  graph.sites = await_opening(graph.known, graph.servers);
  record_shards(graph);
  return codec<client>::decode({detail::inside_of(put(graph))});
}

}  // namespace troupe::graph
