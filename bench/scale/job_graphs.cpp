// Programs whose graphs and profiles scale.py examines.

#include <numeric>

#include "scale/cases.hpp"
#include "troupe/dag.hpp"

namespace troupe::bench {
namespace {

int extract() {
  return 1;
}

int score(int row) {
  return row;
}

int publish(int sum) {
  return sum;
}

int total(const std::vector<ref<int>>& scores) {
  const std::vector<int> all = get(scores);
  return task<publish>().remote(std::accumulate(all.begin(), all.end(), 0)).get();
}

/// Takes about so many milliseconds of a CPU, and longer if it has to share one.
double churn(int milliseconds) {
  volatile double sum = 0;
  for (std::int64_t step = 0; step < std::int64_t{300'000} * milliseconds; ++step) sum = sum + 1;
  return sum;
}

double divide(int depth) {
  if (depth == 0) return churn(60);
  const std::vector<double> halves =
      get(std::vector{task<divide>().remote(depth - 1), task<divide>().remote(depth - 1)});
  return halves[0] + halves[1] + churn(10);
}

}  // namespace

void fan_in() {
  const ref<int> rows = task<extract>().remote();
  std::vector<ref<int>> scores(1'000'000);
  for (ref<int>& each : scores) each = task<score>().remote(rows);
  require(task<total>().remote(scores).get() == 1'000'000, "every score counts");
}

void rounds_of_three() {
  for (int round = 0; round < 10; ++round) {
    get(std::vector{task<churn>().remote(80), task<churn>().remote(60), task<churn>().remote(70)});
    churn(50);
  }
}

void divide_and_join() {
  task<churn>().remote(600).get();
  task<divide>().remote(5).get();
}

}  // namespace troupe::bench
