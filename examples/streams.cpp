// A coroutine that yields becomes a stream, and a pool of actors works through a list.

#include <cmath>
#include <iostream>
#include <troupe/actors.hpp>

troupe::generator<int> primes() {
  std::vector<int> found;
  for (int n = 2;; ++n) {
    if (std::ranges::none_of(found, [n](int prime) { return n % prime == 0; }))
      co_yield found.emplace_back(n);
  }
}

struct powers {
  explicit powers(int exponent) : exponent{exponent} {}
  double of(int base) const { return std::pow(base, exponent); }

  int exponent;
};

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  // The generator has no end. It runs a few items ahead of this loop, and is cancelled after it.
  std::vector<int> small;
  for (const int prime : troupe::task<primes>().remote()) {
    if (prime > 20) break;
    small.push_back(prime);
  }

  const auto pool = troupe::actor<powers>().pool(3, 2);
  double sum = 0;
  for (const double square : pool.map<&powers::of>(small)) sum += square;

  std::cout << "the squares of the primes below 20 add up to " << sum << '\n';
  return sum == 1027 ? 0 : 1;
}
