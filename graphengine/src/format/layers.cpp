#include "format/layers.hpp"

#include <algorithm>
#include <tuple>

namespace troupe::graph::internal {
namespace {

/// A shorter run's alias table is made again for each query.
constexpr std::uint32_t long_run_edges = 32;

std::shared_ptr<const run_weights> weigh(std::span<const stretch> pieces) {
  thread_local alias_builder builder;
  std::vector<float> weights;
  for (const stretch& each : pieces) {
    const auto some = each.home->edge_weights.span(each.first, each.count);
    weights.insert(weights.end(), some.begin(), some.end());
  }
  auto made = std::make_shared<run_weights>();
  made->aliases.reserve(weights.size());
  made->mean = mean_weight_of(builder.append(made->aliases, weights), weights.size());
  return made;
}

void list_nodes(const bucket& newest, bucket_directory& directory) {
  std::vector<std::tuple<std::int32_t, std::int64_t, float>> nodes;
  for (const bucket* layer = &newest; layer; layer = layer->below()) {
    for (std::size_t row = 0; row < layer->ids.size(); ++row) {
      if (find_row(newest, layer->ids[row]).home == layer)
        nodes.emplace_back(layer->types[row], layer->ids[row], layer->weights[row]);
    }
  }
  std::ranges::sort(nodes);
  alias_builder builder;
  std::vector<float> weights;
  for (const auto& [type, id, weight] : nodes) {
    if (!weights.empty() && type != directory.types.back())
      builder.append(directory.aliases, std::exchange(weights, {}));
    directory.ids.push_back(id);
    directory.types.push_back(type);
    weights.push_back(weight);
  }
  builder.append(directory.aliases, weights);
}

void list_runs(const bucket& newest, bucket_directory& directory) {
  std::vector<bucket_directory::run> pieces;
  for (const bucket* layer = &newest; layer; layer = layer->below()) {
    for (std::size_t at = 0; at < layer->typed_runs.size(); ++at) {
      const typed_run& own = layer->typed_runs[at];
      const edge_run& run = layer->runs[own.run];
      const bool is_first = at == 0 || layer->runs[layer->typed_runs[at - 1].run].type != run.type;
      const typed_run before = is_first ? typed_run{} : layer->typed_runs[at - 1];
      const std::int64_t source = layer->ids[run.row];
      const auto [home, slot] = find_row(newest, source);
      pieces.push_back({run.type, home->types[slot->row], source, own.edges_through - before.edges_through,
                        own.weight_through - before.weight_through});
    }
  }
  const auto key = [](const bucket_directory::run& each) {
    return std::tie(each.type, each.source_type, each.source);
  };
  std::ranges::sort(pieces, {}, key);
  std::vector<bucket_directory::run>& runs = directory.runs;
  for (bucket_directory::run each : pieces) {
    if (!runs.empty() && runs.back().type == each.type) {
      each.edges_through += runs.back().edges_through;
      each.weight_through += runs.back().weight_through;
      if (runs.back().source == each.source) runs.pop_back();
    }
    runs.push_back(each);
  }
}

}  // namespace

std::vector<stretch> merged_edges(const bucket& newest, std::int64_t id) {
  const found_row found = find_row(newest, id);
  if (!found.slot) return {};
  const bucket& home = *found.home;
  std::vector<stretch> older = home.below() ? merged_edges(*home.below(), id) : std::vector<stretch>{};
  std::vector<stretch> all;
  auto next = older.begin();
  for_each_own_run(home, *found.slot, [&](const stretch& run) {
    while (next != older.end() && next->type < run.type) all.push_back(*next++);
    if (next == older.end() || next->type != run.type) return all.push_back(run);
    for (std::uint32_t placed = 0, edge = run.first; edge < run.first + run.count; ++edge, ++placed) {
      for (const std::uint32_t rank = home.edge_ranks[edge]; placed < rank && next != older.end();) {
        stretch& taken = all.emplace_back(*next);
        taken.count = std::min(next->count, rank - placed);
        placed += taken.count;
        next->first += taken.count;
        next->count -= taken.count;
        if (next->count == 0) ++next;
      }
      if (edge > run.first && all.back().home == &home) {
        ++all.back().count;
      } else {
        all.push_back({&home, edge, 1, run.type, run.mean_weight});
      }
    }
  });
  all.insert(all.end(), next, older.end());
  return all;
}

merged_run::merged_run(const bucket& newest, std::int64_t source, std::span<const stretch> pieces)
    : first_{pieces.front()} {
  bool has_equal_weights = true;
  for (const stretch& each : pieces) {
    size_ += each.count;
    has_equal_weights =
        has_equal_weights && each.home->edge_aliases.empty() && each.mean_weight == first_.mean_weight;
  }
  if (pieces.size() == 1 || has_equal_weights) return;
  if (size_ < long_run_edges) {
    weights_ = weigh(pieces);
    return;
  }
  merged_tables& kept = newest.merged();
  const std::scoped_lock lock{kept.mutex};
  std::shared_ptr<const run_weights>& known = kept.long_runs[{source, first_.type}];
  weights_ = known ? known : known = weigh(pieces);
}

const bucket_directory& directory_of(const bucket& newest) {
  merged_tables& kept = newest.merged();
  std::call_once(kept.has_directory, [&] {
    bucket_directory made;
    list_nodes(newest, made);
    list_runs(newest, made);
    kept.directory = std::move(made);
  });
  return kept.directory;
}

}  // namespace troupe::graph::internal
