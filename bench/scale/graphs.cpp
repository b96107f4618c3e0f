#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "meter.hpp"
#include "scale/cases.hpp"
#include "scale/scratch.hpp"
#include "skewed_graph.hpp"
#include "troupe/actors.hpp"

namespace troupe::bench {
namespace {

double batches_per_second(two_hop_sampler& sampler) {
  sampler.next();
  const stopwatch watch;
  int batches = 0;
  for (; watch.seconds() < 3; ++batches) sampler.next();
  return batches / watch.seconds();
}

struct graph_reader {
  void read_all() const {
    for (std::int64_t first = 0; first < g.node_count(); first += 10'000) {
      const node_ids_from ids{first, first + 10'000};
      require(g.node_features<float>(ids, {{0, skewed_graph::feature_width}})[0] == static_cast<float>(first),
              "features are right");
      g.neighbors(ids);
    }
  }

  /// Of the pages of the graph's files that it has mapped: their size, and its own share of that.
  std::pair<double, double> mapped_bytes() const {
    std::ifstream maps{"/proc/self/smaps"};
    std::pair<double, double> sizes;
    bool is_graph = false;
    for (std::string line; std::getline(maps, line);) {
      if (line.find('-') < line.find(' ')) is_graph = line.ends_with(".troupe");
      if (is_graph && line.starts_with("Rss:")) sizes.first += 1024 * std::stod(line.substr(4));
      if (is_graph && line.starts_with("Pss:")) sizes.second += 1024 * std::stod(line.substr(4));
    }
    return sizes;
  }

  using node_ids_from = std::ranges::iota_view<std::int64_t, std::int64_t>;
  graph::client g;
};

}  // namespace

void huge_graph() {
  const scratch folder;
  const skewed_graph made{5'000'000};
  made.write_edge_list(folder.path / "edges.txt");
  const stopwatch converting;
  require(graph::convert(folder.path / "edges.txt", folder.path / "graph").edges == 100'000'000,
          "all edges are there");
  const double seconds = converting.seconds();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);

  const stopwatch loading;
  two_hop_sampler sampler{graph::load(folder.path / "graph"), {}};
  const double load_seconds = loading.seconds();
  std::cout << static_cast<double>(usage.ru_maxrss) * 1024 / 1e9 << " in " << seconds << " s; loaded in "
            << load_seconds << " s, then " << batches_per_second(sampler) << " batches/s\n";
}

void shared_graph() {
  const scratch folder;
  const graph::client g = graph::load(skewed_graph{1'000'000}.convert_with_features(folder.path));
  const auto readers = [&] {
    std::vector<handle<graph_reader>> all(8);
    for (auto& each : all)
      (each = actor<graph_reader>().remote(g)).method<&graph_reader::read_all>().remote().get();
    return all;
  }();
  double largest = 0;
  double shares = 0;
  for (const auto& each : readers) {
    const auto [size, share] = each.method<&graph_reader::mapped_bytes>().remote().get();
    require(size > 512e6, "each worker has mapped the features");
    largest = std::max(largest, size);
    shares += share;
  }
  std::cout << shares / largest << " of " << largest / 1e6 << " MB\n";
}

}  // namespace troupe::bench
