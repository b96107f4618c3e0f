// k-means as a loop of continuations. Each turn returns a graph: a task for each block of points, and then
// the next turn, which takes all their sums as one vector.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <random>
#include <troupe/troupe.hpp>
#include <vector>

struct point {
  double x = 0;
  double y = 0;
};
using points = std::vector<point>;

struct cluster_sum {
  point sum;
  int count = 0;
};
using cluster_sums = std::vector<cluster_sum>;

double distance(const point& a, const point& b) {
  return std::hypot(a.x - b.x, a.y - b.y);
}

points scatter(const points& around, int seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> noise;
  points made(3000);
  for (std::size_t i = 0; i < made.size(); ++i) {
    const point& centre = around[i % around.size()];
    made[i] = {centre.x + noise(random), centre.y + noise(random)};
  }
  return made;
}

cluster_sums assign(const points& block, const points& centres) {
  cluster_sums sums(centres.size());
  for (const point& each : block) {
    const auto nearest =
        std::ranges::min_element(centres, {}, [&](const point& centre) { return distance(centre, each); });
    auto& [sum, count] = sums[nearest - centres.begin()];
    sum = {sum.x + each.x, sum.y + each.y};
    ++count;
  }
  return sums;
}

troupe::continuation<points> turn(const std::vector<troupe::ref<points>>& blocks, const points& before,
                                  const std::vector<cluster_sums>& by_block) {
  points centres = before;
  double moved = 0;
  for (std::size_t k = 0; k < centres.size(); ++k) {
    cluster_sum all;
    for (const cluster_sums& each : by_block)
      all = {{all.sum.x + each[k].sum.x, all.sum.y + each[k].sum.y}, all.count + each[k].count};
    if (all.count > 0) centres[k] = {all.sum.x / all.count, all.sum.y / all.count};
    moved += distance(centres[k], before[k]);
  }
  if (!by_block.empty() && moved < 1e-9) return centres;

  std::vector<troupe::node<cluster_sums>> sums;
  sums.reserve(blocks.size());
  for (const troupe::ref<points>& block : blocks) sums.push_back(troupe::task<assign>().bind(block, centres));
  return troupe::task<turn>().bind(blocks, centres, sums);
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  const points truth{{0, 0}, {6, 1}, {2, 7}};
  std::vector<troupe::ref<points>> blocks(8);
  for (int seed = 0; auto& block : blocks) block = troupe::task<scatter>().remote(truth, seed++);

  const points found =
      troupe::task<turn>().remote(blocks, points{{1, 1}, {2, 1}, {1, 2}}, std::vector<cluster_sums>{}).get();
  for (const point& each : found) std::cout << each.x << ' ' << each.y << '\n';
  return std::ranges::equal(found, truth, [](const point& a, const point& b) { return distance(a, b) < 0.1; })
             ? 0
             : 1;
}
