// Scenarios of graphs that outlive a node or a job.

#include <atomic>
#include <numeric>

#include "scenario.hpp"
#include "troupe/graph.hpp"

namespace {

namespace graph = troupe::graph;

/// In a ring of 30,000 nodes. The answer is too large to travel in a message.
bool is_ring(const graph::client& g) {
  std::vector<std::int64_t> ids(30'000);
  std::iota(ids.begin(), ids.end(), 0);
  const auto next = g.neighbors(ids).ids;
  std::ranges::rotate(ids, ids.begin() + 1);
  return std::ranges::equal(next, ids);
}

/// GRAPH REPLICAS FOLDER. Queries without pause until it is released, and some more.
int under_load(const arguments& args) {
  const graph::client g = graph::load(args.at(0), {.replicas = std::stoi(args.at(1)), .ship = true});
  std::atomic<bool> is_released = false;
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> askers(3);
  for (std::jthread& each : askers) {
    each = std::jthread([&] {
      for (int more = 20; more > 0; more -= is_released ? 1 : 0) wrong += is_ring(g) ? 0 : 1;
    });
  }
  wrong += is_ring(g) ? 0 : 1;
  stall(args.at(2));
  is_released = true;
  askers.clear();
  return wrong;
}

/// NAME
int use_named(const arguments& args) {
  const graph::client g = graph::find(args.at(0));
  bool is_right = is_ring(g);
  for (const auto& node : troupe::nodes())
    is_right = is_right && troupe::task<is_ring>({.node = node.id}).remote(g).get();
  return is_right ? 0 : 1;
}

struct checker {
  bool check() const { return is_ring(g); }
  graph::client g;
};

/// NAME or FOLDER
int detach_checker(const arguments& args) {
  const graph::client g = fs::exists(args.at(0)) ? graph::load(args[0]) : graph::find(args[0]);
  return troupe::actor<checker>({.name = "checker", .detached = true, .max_restarts = -1})
                 .remote(g)
                 .method<&checker::check>()
                 .remote()
                 .get()
             ? 0
             : 1;
}

int use_checker(const arguments&) {
  return troupe::find_actor<checker>("checker").method<&checker::check>().remote().get() ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"under_load", under_load},
                       {"use_named", use_named},
                       {"detach_checker", detach_checker},
                       {"use_checker", use_checker}});
}
