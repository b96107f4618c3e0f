// Counts the primes below a limit, in two tasks whose results a third adds up.

#include <iostream>
#include <troupe/troupe.hpp>

bool is_prime(int number) {
  for (int divisor = 2; divisor <= number / divisor; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number > 1;
}

int count_primes(int first, int end) {
  int count = 0;
  for (int number = first; number < end; ++number) count += is_prime(number) ? 1 : 0;
  return count;
}

int add(int a, int b) {
  return a + b;
}

int main(int argc, char** argv) {
  // This comes first: workers run the same program, and stay in here.
  const auto cluster = troupe::init(argc, argv);

  auto [middle, limit] = troupe::inputs<int, int>("middle", "limit");
  auto low = troupe::task<count_primes>().bind(0, middle).name("low");
  auto high = troupe::task<count_primes>().bind(middle, limit).name("high");
  auto total = troupe::task<add>().bind(low, high);

  std::cout << total.execute(500'000, 1'000'000).get() << " primes\n";
}
