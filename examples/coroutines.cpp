// A parallel merge sort. Each of its 1,023 parents waits for two children, and holds no worker meanwhile.

#include <algorithm>
#include <iostream>
#include <random>
#include <troupe/runtime.hpp>

troupe::async<std::vector<int>> merge_sort(std::span<const int> numbers) {
  std::vector<int> sorted(numbers.begin(), numbers.end());
  if (numbers.size() <= 1000) {
    std::ranges::sort(sorted);
    co_return sorted;
  }
  const auto left = troupe::task<merge_sort>().remote(numbers.first(numbers.size() / 2));
  const auto right = troupe::task<merge_sort>().remote(numbers.subspan(numbers.size() / 2));
  const std::vector<int> low = co_await left;
  std::ranges::merge(low, co_await right, sorted.begin());
  co_return sorted;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  std::vector<int> numbers(1'000'000);
  std::ranges::generate(numbers, std::minstd_rand{});

  const std::vector<int> sorted = troupe::task<merge_sort>().remote(numbers).get();
  std::cout << "from " << sorted.front() << " to " << sorted.back() << '\n';
  std::ranges::sort(numbers);
  return sorted == numbers ? 0 : 1;
}
