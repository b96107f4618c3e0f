// Three trainers share one shuffled pipeline, and take the same number of steps in every epoch.

#include <iostream>
#include <troupe/data.hpp>

namespace data = troupe::data;

int train(const data::shard& own) {
  int steps = 0;
  for (const data::epoch& epoch : own.iter_epochs())
    steps += static_cast<int>(std::ranges::distance(epoch.iter_batches({.batch_size = 32, .prefetch = 2})));
  return steps;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  const auto pipe =
      data::range(10'000).window({.blocks = 4}).repeat(2).random_shuffle_each_window({.seed = 0});

  std::vector<troupe::ref<int>> trainers;
  for (const data::shard& each : pipe.split(3, {.equal = true}))
    trainers.push_back(troupe::task<train>({.cpus = 0}).remote(each));
  const std::vector<int> steps = troupe::get(trainers);
  for (const int each : steps) std::cout << each << " steps\n";
  return steps == std::vector(3, 210) ? 0 : 1;
}
