// Functions become tasks, and classes become actors.

#include <iostream>
#include <numeric>
#include <troupe/actors.hpp>
#include <troupe/runtime.hpp>

double sum_rows(const troupe::tensor<double>& table, std::int64_t first, std::int64_t last) {
  const auto rows = table.slice(first, last);
  return std::reduce(rows.begin(), rows.end());
}

class accumulator {
public:
  void add(double amount) { total_ += amount; }
  double total() const { return total_; }

private:
  double total_ = 0;
};

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  auto table = troupe::tensor<double>::uninitialized({1000, 100});
  std::ranges::fill(table.mutable_values(), 0.5);
  const auto stored = troupe::put(table);  // Copied once; every task reads it in place.

  const auto sums = troupe::actor<accumulator>().remote();
  for (int first = 0; first < 1000; first += 100) {
    const troupe::ref<double> part = troupe::task<sum_rows>().remote(stored, first, first + 100);
    sums.method<&accumulator::add>().remote(part);  // A ref stands in for its value.
  }

  // An actor runs one caller's calls in order, so this one comes last.
  const double total = sums.method<&accumulator::total>().remote().get();
  std::cout << "the table adds up to " << total << '\n';
  return total == 50'000 ? 0 : 1;
}
