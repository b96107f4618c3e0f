// A compiled DAG with two outputs, and many executions in flight.

#include <iostream>
#include <troupe/troupe.hpp>
#include <vector>

struct running_sum {
  long add(long x) { return total += x; }
  long total = 0;
};

long square(long x) {
  return x * x;
}

int main(int argc, char** argv) {
  auto cluster = troupe::init(argc, argv);
  auto [x] = troupe::inputs<long>("x");
  const auto squared = troupe::task<square>().bind(x);
  const auto total = troupe::actor<running_sum>().bind().method<&running_sum::add>().bind(squared);
  const troupe::plan compiled = troupe::compile(troupe::outputs(squared, total), {.max_in_flight = 16});

  for (long i = 1; i < 1000; ++i) compiled.execute(i);
  const auto [last_square, sum] = compiled.execute(1000);
  std::cout << "the squares up to " << last_square.get() << " add up to " << sum.get() << '\n';
  return sum.get() == 333'833'500 ? 0 : 1;
}
