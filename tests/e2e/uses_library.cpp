#include <iostream>

#include "troupe/runtime.hpp"

int number_from_the_library();

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  for (const auto& node : troupe::nodes())
    std::cout << troupe::task<number_from_the_library>({.node = node.id}).remote().get() << '\n';
}
