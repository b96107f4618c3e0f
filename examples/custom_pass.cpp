// A pass of the program's own, and a check that it leaves the result alone.

#include <iostream>
#include <troupe/troupe.hpp>

int multiply(int a, int b) {
  return a * b;
}

int add(int a, int b) {
  return a + b;
}

int multiply_add(int a, int b, int c) {
  return a * b + c;
}

troupe::any_node contract(const troupe::pass_node& sum) {
  if (!sum.calls<add>()) return {};
  const auto product = sum.input(0);
  if (!product || !product->calls<multiply>()) {
    sum.explain("not contracted: `" + sum.name() + "` adds to no product");
    return {};
  }
  return troupe::task<multiply_add>({.pure = true})
      .bind(product->argument<int>(0), product->argument<int>(1), sum.argument<int>(1));
}

int main(int argc, char** argv) {
  auto cluster = troupe::init(argc, argv);
  auto [x, y] = troupe::inputs<int, int>("x", "y");
  const auto product = troupe::task<multiply>({.pure = true}).bind(x, y);
  const auto dag = troupe::task<add>({.pure = true}).bind(product, 4);

  const troupe::plan plan = troupe::optimize(dag, {.passes = {{"contract", contract}}});
  const troupe::check_report check = plan.check(2, 3);
  std::cout << plan.report() << check;
  return check.agrees() && plan.execute(2, 3).get() == 10 ? 0 : 1;
}
