// Serves the two-model DAG over HTTP until it is undeployed or interrupted:
//
//     curl -d '[1, 2, 3]' URL
//     curl -d '{"x": 1, "y": 2, "bias": 3}' URL

#include <iostream>
#include <troupe/dag.hpp>

struct model {
  explicit model(int weight) : weight_{weight} {}
  int forward(int x) const { return x + weight_; }

private:
  int weight_;
};

int combine(int a, int b, int bias) {
  return a + b + bias;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  auto [x, y, bias] = troupe::inputs<int, int, int>("x", "y", "bias");
  auto m1 = troupe::deployment<model>().bind(1).name("m1");
  auto m2 = troupe::deployment<model>({.replicas = 2}).bind(2).name("m2");
  auto dag = troupe::deployment<combine>().bind(m1.method<&model::forward>().bind(x),
                                                m2.method<&model::forward>().bind(y), bias);

  const auto app = troupe::serve(dag, {.route = "/predict", .name = "models"});
  std::cout << app.url() << std::endl;
  app.wait();
}
