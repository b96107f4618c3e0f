// Two models feed one function. Any node of the DAG can be the root of an execution.
//
//     troupe submit two_models && troupe dump last --format svg -o two-models.svg

#include <iostream>
#include <troupe/troupe.hpp>

class model {
public:
  explicit model(int weight) : weight_{weight} {}
  int forward(int x) const { return x + weight_; }

private:
  int weight_;
};

int combine(int a, int b, int kwargs_output) {
  return a + b + kwargs_output;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  auto [x, y, bias] = troupe::inputs<int, int, int>("x", "y", "bias");
  auto m1 = troupe::deployment<model>().bind(1).name("m1");
  auto m2 = troupe::deployment<model>({.replicas = 2}).bind(2).name("m2");
  auto m1_output = m1.method<&model::forward>().bind(x).name("m1_output");
  auto m2_output = m2.method<&model::forward>().bind(y).name("m2_output");
  auto dag = troupe::deployment<combine>().bind(m1_output, m2_output, troupe::named("kwargs_output", bias));

  // This root does not reach the second model, which therefore starts only with the whole DAG.
  const int part = m1_output.execute(1, 2, 3).get();
  const int whole = dag.execute(1, 2, 3).get();

  std::cout << "the whole DAG gives " << whole << "\nm1_output gives " << part << '\n';
  return whole == 9 && part == 2 ? 0 : 1;
}
