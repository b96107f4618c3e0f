#include <fmt/core.h>

#include <algorithm>

#include "client/router.hpp"
#include "client/shard_call.hpp"
#include "graphengine/client/loaded_record.hpp"
#include "readers/cached_conversion.hpp"
#include "troupe/actor.hpp"
#include "troupe/cluster.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/graph/loading.hpp"

namespace troupe::graph {
namespace {

using namespace internal;
using std::chrono::milliseconds;
using std::chrono::steady_clock;

/// Effectively unlimited, but far from overflowing a clock.
constexpr std::chrono::duration<double> timeout_max = std::chrono::years{10};
constexpr int replicas_max = 64;
constexpr int calls_per_shard = 8;

/// This node comes first, so that a graph of one shard is read directly.
std::vector<std::string> nodes_for(const load_options& options) {
  std::vector<std::string> living;
  for (const node_info& each : nodes()) living.push_back(each.id);
  for (const std::string& id : options.nodes) {
    if (std::ranges::count(living, id) == 0) throw input_error{fmt::format("there is no node '{}'", id)};
  }
  std::ranges::rotate(living, std::ranges::find(living, this_node()));
  return options.nodes.empty() ? living : options.nodes;
}

/// Time to start the workers, and to ship every file over a slow network.
milliseconds time_to_open(const manifest& stored, int replicas) {
  constexpr std::uint64_t bytes_per_millisecond = 10'000;
  milliseconds time = std::chrono::seconds{60};
  for (const fingerprint& file : stored.buckets)
    time += milliseconds{replicas * file.size / bytes_per_millisecond};
  return time;
}

void start_shards(catalog& graph, const load_options& options) {
  const std::vector<std::string> homes = nodes_for(options);
  const std::size_t wanted = options.shards > 0 ? options.shards.value() : graph.stored.shards;
  graph.shards.resize(std::min(wanted > 0 ? wanted : homes.size(), graph.stored.buckets.size()));
  const graph_files files{graph.folder, graph.stored.buckets};
  const steady_clock::time_point deadline =
      steady_clock::now() + time_to_open(graph.stored, options.replicas);
  const auto time_left = [&] { return std::max(deadline - steady_clock::now(), {}); };

  const auto source = actor<archive>({.max_restarts = -1, .prefer_node = this_node()}).remote(files);
  const ref<void> checked = source.method<&archive::open>({.max_retries = 2}).remote();
  std::vector<std::vector<ref<shard_site>>> sites(graph.shards.size());
  for (std::size_t number = 0; number < graph.shards.size(); ++number) {
    for (std::size_t copy = 0; std::cmp_less(copy, options.replicas.value()); ++copy) {
      const std::string& home = homes[(number + copy) % homes.size()];
      const auto started =
          actor<shard>({.max_restarts = -1, .max_concurrency = calls_per_shard, .prefer_node = home})
              .remote(shard_spec{files, number, graph.shards.size()}, source, options.ship);
      graph.shards[number].push_back({started});
      sites[number].push_back(started.method<&shard::open>({.max_retries = 2}).remote());
    }
  }
  checked.get(time_left());
  for (std::size_t number = 0; number < graph.shards.size(); ++number) {
    try {
      for (std::size_t copy = 0; replica & each : graph.shards[number])
        each.site = sites[number][copy++].get(time_left());
    } catch (const timeout_error&) {
      throw timeout_error{fmt::format("{} did not open its files in time", shard_name(graph.folder, number))};
    }
  }
}

void record(const catalog& graph) {
  loaded_record made{.folder = graph.folder};
  for (const std::vector<replica>& replicas : graph.shards) {
    std::vector<std::string>& ids = made.shards.emplace_back();
    for (const replica& each : replicas) ids.push_back(detail::id_of(detail::inside_of(each.actor)));
  }
  detail::record_once(loaded_key_prefix + made.shards.at(0).at(0),
                      detail::encode(made, detail::large_values::on_heap));
}

client load_renewable(const std::filesystem::path& folder, const load_options& options,
                      std::optional<detail::renewal> renewal) {
  within("shards", options.shards, 0, INT32_MAX);
  within("replicas", options.replicas, 1, replicas_max);
  if (!(options.timeout.count() > 0))
    throw input_error{fmt::format("timeout must be positive, not {} s", options.timeout.count())};
  const std::filesystem::path converted = loadable(folder);
  const manifest stored = read_manifest(converted);
  catalog graph{.folder = absolute(converted),
                .stored = stored,
                .timeout_ms = std::chrono::ceil<milliseconds>(std::min(options.timeout, timeout_max)).count(),
                .is_direct = options.direct,
                .troupe_renewal = std::move(renewal)};
  start_shards(graph, options);
  record(graph);
  return codec<client>::decode(detail::inside_of(put(graph)));
}

constexpr const char* name_space = "graphs";

/// The detached actor that holds a named graph. The shards belong to its job. It has no state but its
/// arguments, so it can come back on another node.
class manager {
public:
  manager(std::string name, std::string folder, load_options options)
      : name_{std::move(name)}, folder_{std::move(folder)}, options_{std::move(options)} {}

  /// Loads here rather than in the constructor, whose failure could not reach the caller as an `input_error`.
  client graph() {
    if (graph_) return graph_;
    const std::vector<std::string> living = nodes_for({});
    std::erase_if(options_.nodes,
                  [&](const std::string& each) { return std::ranges::count(living, each) == 0; });
    return graph_ = load_renewable(folder_, options_, {{name_, name_space, "graph"}});
  }
  using exported = methods<&manager::graph>;

private:
  std::string name_;
  std::string folder_;
  load_options options_;
  client graph_;
};

handle<manager> new_manager(const std::string& name, const std::string& folder,
                            const load_options& options) try {
  return actor<manager>({.name = name,
                         .name_space = name_space,
                         .detached = true,
                         .max_restarts = -1,
                         .prefer_node = this_node()})
      .remote(name, folder, options);
} catch (const input_error& refusal) {
  throw input_error{fmt::format("cannot serve a graph as '{}': {}; `troupe graph stop` frees a name", name,
                                refusal.what())};
}

handle<manager> manager_of(const std::string& name) try {
  return find_actor<manager>(name, name_space);
} catch (const input_error&) {
  throw input_error{fmt::format("no graph named '{}' is served; `troupe graph serve` starts one", name)};
}

}  // namespace

client load(const std::filesystem::path& folder, const load_options& options) {
  return load_renewable(folder, options, std::nullopt);
}

client serve(const std::string& name, const std::filesystem::path& folder, const load_options& options) {
  const std::string path = absolute(loadable(folder));
  nodes_for(options);
  const handle<manager> holder = new_manager(name, path, options);
  try {
    return holder.method<&manager::graph>().remote().get();
  } catch (...) {
    kill(holder);
    throw;
  }
}

client find(const std::string& name) {
  return manager_of(name).method<&manager::graph>().remote().get();
}

void stop(const std::string& name) {
  kill(manager_of(name));
}

}  // namespace troupe::graph
