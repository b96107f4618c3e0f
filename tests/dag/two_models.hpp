#pragma once

#include "troupe/dag.hpp"

namespace troupe::test {

inline int add(int a, int b) {
  return a + b;
}

inline const auto pure_add = task<add>({.pure = true});

inline int combine(int a, int b, int kwargs_output) {
  return a + b + kwargs_output;
}

class model {
public:
  explicit model(int weight) : weight_{weight} {}
  int forward(int x) const { return x + weight_; }
  std::string location() const { return this_node(); }

private:
  int weight_;
};

struct two_models {
  two_models() {
    auto [x, y, bias] = inputs<int, int, int>();
    m1_output = m1.method<&model::forward>().bind(x).name("m1_output");
    auto m2_output = m2.method<&model::forward>().bind(y);
    dag = deployment<combine>().bind(m1_output, m2_output, named("kwargs_output", bias));
  }

  bound_actor<model> m1 = deployment<model>().bind(1);
  bound_actor<model> m2 = deployment<model>({.replicas = 2}).bind(2);
  node<int> m1_output;
  node<int> dag;
};

/// Adds 1 to its input, `length` times.
inline node<int> chain(int length) {
  auto [last] = inputs<int>();
  for (int link = 0; link < length; ++link) last = task<add>().bind(last, 1);
  return last;
}

}  // namespace troupe::test
