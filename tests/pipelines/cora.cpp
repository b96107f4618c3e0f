#include <algorithm>
#include <catch2/catch.hpp>

#include "data/rows.hpp"
#include "support/helpers.hpp"
#include "troupe/graph.hpp"

using namespace troupe;
using namespace troupe::test;

namespace {

std::optional<graph::client> load_cora() {
  const auto text = test_data("cora/deepgnn/graph.csv.xz");
  if (!text) return std::nullopt;
  static const scratch_folder folder;
  [[maybe_unused]] static const graph::summary converted = graph::convert(*text, folder / "cora");
  return graph::load(folder / "cora", {.shards = 2});
}

data::batch fetch(const data::batch& rows, const graph::client& g) {
  const auto ids = rows.column<std::int64_t>("id");
  return {{"id", ids},
          {"features", g.node_features<float>(ids, {{0, 50}})},
          {"labels", g.node_features<float>(ids, {{1, 1}})}};
}

data::batch fetch_by_text(const data::batch& rows, const graph::client& g) {
  const auto ids = rows.column<std::string>("text");
  return {{"features", g.node_features<float>(ids, {{0, 50}})},
          {"labels", g.node_features<float>(ids, {{1, 1}})}};
}

/// Checks each epoch's rows against the graph, and returns their ids in order.
std::vector<numbers> checked_epochs(const data::pipeline& pipe, const graph::client& g) {
  std::vector<numbers> orders;
  for (const auto& epoch : pipe.iter_epochs()) {
    numbers& order = orders.emplace_back();
    numbers class_sizes(7);
    for (const data::batch& rows : epoch.iter_batches({.batch_size = 512})) {
      REQUIRE(rows.schema() == "{id: int64, features: float32[50], labels: float32[1]}");
      CHECK(rows == fetch(rows, g));
      for (const float label : rows.column<float>("labels"))
        ++class_sizes.at(static_cast<std::size_t>(label));
      for (const std::int64_t id : rows.column<std::int64_t>("id")) order.push_back(id);
    }
    CHECK(std::ranges::is_permutation(order, up_to(2708)));
    CHECK(class_sizes == numbers{351, 217, 418, 818, 426, 298, 180});
  }
  return orders;
}

}  // namespace

TEST_CASE("two shuffled epochs over Cora each give every node's features, and repeat on a rerun") {
  const auto g = load_cora();
  if (!g) return;
  CHECK(g->shard_count() == 2);

  const auto nodes = data::range(2708).repartition(5);
  const auto windows = nodes.window({.blocks = 2});
  const auto repeated = windows.repeat(2);
  const auto shuffled = repeated.random_shuffle_each_window({.seed = 0});
  const auto pipe = shuffled.map_batches<fetch>(*g);
  CHECK(printed(nodes) == "Dataset(num_blocks=5, num_rows=2708, schema={id: int64})");
  CHECK(printed(windows) == "DatasetPipeline(num_windows=3, num_stages=1)");
  CHECK(printed(repeated) == "DatasetPipeline(num_windows=6, num_stages=1)");
  CHECK(printed(shuffled) == "DatasetPipeline(num_windows=6, num_stages=2)");
  CHECK(printed(pipe) == "DatasetPipeline(num_windows=6, num_stages=3)");

  const auto orders = checked_epochs(pipe, *g);
  REQUIRE(orders.size() == 2);
  CHECK(orders[0] != orders[1]);
  CHECK(orders == checked_epochs(pipe, *g));
}

TEST_CASE("the first batch of Cora's training nodes runs at most 4 of 35 windows") {
  const auto g = load_cora();
  const auto file = test_data("cora/deepgnn/train.nodes");
  if (!g || !file) return;

  const auto nodes = data::read_text(*file);
  CHECK(nodes.count() == 140);
  CHECK(nodes.iter_batches().begin()->schema() == "{text: string}");
  const auto windows = nodes.repartition(70).window({.blocks = 2});
  CHECK(printed(windows) == "DatasetPipeline(num_windows=35, num_stages=1)");

  constexpr int window_rows = 4;
  const auto seen = actor<counts>().remote();
  {
    const auto batches =
        windows.map_batches<counted>(seen).map_batches<fetch_by_text>(*g).iter_batches({.batch_size = 2});
    const data::batch& first = *batches.begin();
    CHECK(first.column<float>("features").shape() == numbers{2, 50});
    CHECK(first.column<float>("labels") == tensor<float>::from(std::vector<float>{3, 4}, {2, 1}));
    CHECK(eventually([&] { return total_of(seen) >= 2 * window_rows; }));
  }
  // Reading the file again gives any work that was wrongly started the time to show.
  CHECK(windows.map_batches<fetch_by_text>(*g).count() == 140);
  CHECK(total_of(seen) <= 4 * window_rows);
}
