// The C++ side of the tests across languages.

#include <iostream>
#include <numeric>
#include <troupe/graph.hpp>
#include <troupe/serve.hpp>

#include "troupe/dag.hpp"

struct order {
  std::string item{};
  std::vector<int> counts{};
};

struct shop {
  order buy(order wanted) const {
    wanted.counts.push_back(wanted.counts.at(0) + wanted.counts.at(1));
    return {wanted.item + "!", wanted.counts};
  }
  float total(const troupe::tensor<float>& prices) const { return std::reduce(prices.begin(), prices.end()); }
  troupe::generator<int> upto(int end) const {
    for (int next = 0; next < end; ++next) co_yield next;
  }
  using exported = troupe::methods<&shop::buy, &shop::total, &shop::upto>;
};

struct model {
  int weight;
  int forward(int x) const { return x + weight; }
};

int combine(int a, int b, int kwargs_output) {
  return a + b + kwargs_output;
}

namespace {

void two_models() {
  auto m1 = troupe::deployment<model>().bind(1);
  auto m2 = troupe::deployment<model>({.replicas = 2}).bind(2);
  auto [x, y, bias] = troupe::inputs<int, int, int>();
  auto m1_output = m1.method<&model::forward>().bind(x);
  auto m2_output = m2.method<&model::forward>().bind(y);
  troupe::deployment<combine>()
      .bind(m1_output, m2_output, troupe::named("kwargs_output", bias))
      .execute(1, 2, 3)
      .get();
}

void offer() {
  const auto kept = troupe::actor<shop>({.name = "shop", .detached = true}).remote();
  auto [x] = troupe::inputs<int>();
  const auto app = troupe::serve(troupe::deployment<model>().bind(5).method<&model::forward>().bind(x),
                                 {.name = "models", .detached = true});
}

void use() {
  const troupe::foreign_handle python = troupe::find_actor("shop");
  const order bought = python.method<order>("buy").remote(order{"tea", {1, 2}}).get();
  std::cout << bought.item << ' ' << bought.counts.at(0) << ' ' << bought.counts.at(1) << '\n';
  const auto three = troupe::put(troupe::tensor<float>::from({3.F}));
  std::cout << python.method<troupe::tensor<float>>("scaled").remote(three, 2).get()[0] << '\n';
  auto items = python.method<troupe::generator<int>>("upto").remote(2);
  std::cout << items.next().value() << ' ' << items.next().value() << '\n';
  std::cout << troupe::find_deployment("loud", "shout").method<std::string>("__call__").remote("hi").get()
            << '\n';
  std::cout << troupe::graph::find("cora").node_count(0) << '\n';
  try {
    python.method<void>("buy").remote(std::map<std::string, int>{}).get();
  } catch (const troupe::task_error& thrown) {
    std::cout << thrown.type() << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  const std::string_view scenario = argc > 1 ? argv[1] : "";
  scenario == "two_models" ? two_models() : scenario == "offer" ? offer() : use();
}
