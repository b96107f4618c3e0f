// A library with tasks and an actor of its own, which a program opens after `init`.

#include <iostream>

#include "troupe/troupe.hpp"

int number_from_the_library();

namespace {

int greet() {
  return number_from_the_library();
}

std::int64_t twice(std::int64_t number) {
  return 2 * number;
}

struct doubler {
  std::int64_t apply(std::int64_t number) const { return troupe::task<twice>().remote(number).get(); }
};

}  // namespace

extern "C" [[gnu::visibility("default")]] void run_plugin() {
  for (const troupe::node_info& each : troupe::nodes()) {
    const auto actor = troupe::actor<doubler>({.node = each.id}).remote();
    std::cout << troupe::task<greet>({.node = each.id}).remote().get() << ' '
              << actor.method<&doubler::apply>().remote(1).get() << '\n';
  }
  const auto [x] = troupe::inputs<std::int64_t>();
  std::cout << troupe::task<twice>().bind(troupe::task<twice>().bind(x)).execute(1).get() << ' '
            << troupe::data::range(3).map<twice>().take<std::int64_t>(3).back() << std::endl;
}
