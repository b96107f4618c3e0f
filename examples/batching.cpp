// Callers send one item each, and the model gets many at a time.

#include <iostream>
#include <troupe/actors.hpp>

using namespace std::chrono_literals;

struct scorer {
  /// Gives each score with the size of the batch that it was in.
  std::vector<std::pair<int, std::size_t>> score(const std::vector<int>& inputs) const {
    std::vector<std::pair<int, std::size_t>> scores;
    scores.reserve(inputs.size());
    for (const int each : inputs) scores.emplace_back(each * factor, inputs.size());
    return scores;
  }

  int factor = 10;
};

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  const auto model = troupe::deployment<scorer>({.max_batch = 8, .batch_wait = 5s}).remote();

  std::vector<troupe::ref<std::pair<int, std::size_t>>> results(16);
  for (int input = 0; auto& each : results)
    each = model.method<troupe::batched<&scorer::score>>().remote(input++);

  const auto [score, batch_size] = results.back().get();
  std::cout << "15 scored " << score << " in a batch of " << batch_size << '\n';
  return score == 150 && batch_size == 8 ? 0 : 1;
}
