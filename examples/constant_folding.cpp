// Fifty matrix products that no input affects, executed without and with constant folding.
//
//   troupe submit constant_folding [SIZE]
//   troupe dump last --diff -o folding.svg

#include <cblas.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <random>
#include <troupe/troupe.hpp>

using matrix = troupe::tensor<float>;

matrix matmul(const matrix& left, const matrix& right) {
  const auto n = static_cast<int>(left.shape()[0]);
  matrix product = matrix::uninitialized({n, n});
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, left.values().data(), n,
              right.values().data(), n, 0, product.mutable_values().data(), n);
  return product;
}

double mean(const matrix& m) {
  return std::accumulate(m.values().begin(), m.values().end(), 0.0) / static_cast<double>(m.values().size());
}

double add(double a, double b) {
  return a + b;
}

// Each row adds up to about 1, so its powers neither overflow nor vanish.
matrix random_matrix(int n) {
  std::mt19937 generator{1};
  std::uniform_real_distribution<float> entry{0, 2 / static_cast<float>(n)};
  matrix made = matrix::uninitialized({n, n});
  for (float& each : made.mutable_values()) each = entry(generator);
  return made;
}

struct timed {
  double result;
  double seconds;
};

timed execute(const troupe::plan<double>& plan, const char* title) {
  const auto started = std::chrono::steady_clock::now();
  const double result = plan.execute(1).get();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - started;
  std::cout << title << ": " << result << " in " << took.count() << " s" << std::endl;
  return {result, took.count()};
}

int main(int argc, char** argv) {
  auto cluster = troupe::init(argc, argv);
  const int size = argc > 1 ? std::atoi(argv[1]) : 2000;
  if (size < 1) {
    std::cerr << "usage: constant_folding [SIZE]\n";
    return 2;
  }

  auto [x] = troupe::inputs<double>("x");
  const auto a = troupe::constant(random_matrix(size)).name("a");
  auto c = a;
  for (int i = 0; i < 50; ++i) c = troupe::task<matmul>({.pure = true}).bind(c, a);
  const auto dag = troupe::task<add>({.pure = true}).bind(troupe::task<mean>({.pure = true}).bind(c), x);

  const troupe::plan unfolded = troupe::optimize(dag, {.disable = {"fold_constants"}});
  execute(unfolded, "without folding, first");
  const timed slow = execute(unfolded, "without folding, again");

  const troupe::plan folded = troupe::optimize(dag);
  bool agrees = execute(folded, "with folding, first").result == slow.result;
  double slowest = 0;
  for (int i = 0; i < 3; ++i) {
    const timed fast = execute(folded, "with folding, again");
    agrees = agrees && fast.result == slow.result;
    slowest = std::max(slowest, fast.seconds);
  }
  std::cout << "later executions are at least " << static_cast<long>(slow.seconds / slowest)
            << " times faster\n\n"
            << folded.report();
  return agrees ? 0 : 1;
}
