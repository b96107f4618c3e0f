// The same work at two sizes shows whether an item's cost grows with their number.

#include <iostream>
#include <map>
#include <numeric>

#include "scale/cases.hpp"
#include "scale/scratch.hpp"
#include "skewed_graph.hpp"
#include "troupe/dag.hpp"
#include "troupe/data.hpp"

namespace troupe::bench {
namespace {

using integer = std::int64_t;

integer add(integer a, integer b) {
  return a + b;
}

struct cell {
  explicit cell(integer number) : number{number} {}
  integer read() const { return number; }

  integer number;
};

void require_sum_below(integer count, integer sum) {
  require(sum == count * (count - 1) / 2, "every item counts once");
}

integer sum_of(const std::vector<ref<integer>>& results) {
  const std::vector<integer> numbers = troupe::get(results);
  return std::reduce(numbers.begin(), numbers.end());
}

double tasks(integer count) {
  const stopwatch watch;
  std::vector<ref<integer>> results(count);
  for (integer i = 0; i < count; ++i) results[i] = task<add>().remote(i, 0);
  require_sum_below(count, sum_of(results));
  return watch.seconds();
}

double actors(integer count) {
  const stopwatch watch;
  std::vector<handle<cell>> cells(count);
  for (integer i = 0; i < count; ++i) cells[i] = actor<cell>({.shared = true}).remote(i);
  std::vector<ref<integer>> results(count);
  for (integer i = 0; i < count; ++i) results[i] = cells[i].method<&cell::read>().remote();
  require_sum_below(count, sum_of(results));
  return watch.seconds();
}

/// Binds, optimises and runs a tree of sums.
double dag_nodes(integer count) {
  const stopwatch watch;
  const auto [zero] = inputs<integer>();
  std::vector<node<integer>> queue;
  queue.reserve(count);
  for (integer leaf = 0; leaf < count / 2; ++leaf) queue.push_back(task<add>().bind(zero, leaf));
  for (std::size_t next = 0; next + 1 < queue.size(); next += 2)
    queue.push_back(task<add>().bind(queue[next], queue[next + 1]));
  require_sum_below(count / 2, queue.back().execute(0).get());
  return watch.seconds();
}

double rows(integer count) {
  const stopwatch watch;
  integer sum = 0;
  for (const data::batch& each : data::range(count).random_shuffle({.seed = 0}).iter_batches()) {
    const auto ids = each.column<integer>("id");
    sum = std::reduce(ids.begin(), ids.end(), sum);
  }
  require_sum_below(count, sum);
  return watch.seconds();
}

/// Two tables of 16 bytes a row. With 8M rows each, they are four times the store.
double joined_rows(integer count) {
  using data::col;
  const stopwatch watch;
  const data::dataset left = data::range(count).with_column("key", count - 1 - col("id"));
  const data::dataset right = data::range(count).with_column("twice", col("id") * 2);
  const data::batch sums =
      left.join(right, "key", {.right_keys = {"id"}}).aggregate(data::sum("twice")).take(1);
  require_sum_below(count, sums.column<integer>("sum(twice)")[0] / 2);
  return watch.seconds();
}

double edges(integer count) {
  const scratch folder;
  skewed_graph{count / 20}.write_edge_list(folder.path / "edges.txt");
  const stopwatch watch;
  graph::convert(folder.path / "edges.txt", folder.path / "graph");
  require(graph::load(folder.path / "graph").edge_count() == count, "all edges are there");
  return watch.seconds();
}

}  // namespace

void grow(std::string_view what, std::int64_t count) {
  const std::map<std::string_view, double (*)(integer)> kinds{
      {"tasks", tasks}, {"actors", actors},           {"nodes", dag_nodes},
      {"rows", rows},   {"joined_rows", joined_rows}, {"edges", edges}};
  // Starting the workers would otherwise flatter the larger size.
  kinds.at(what)(1000);
  std::cout << kinds.at(what)(count) << '\n';
}

}  // namespace troupe::bench
