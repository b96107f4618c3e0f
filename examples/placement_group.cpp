// Reserves a CPU on every node, all at once, and runs a task on each.

#include <iostream>
#include <set>
#include <troupe/runtime.hpp>

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);

  const std::vector<troupe::bundle_size> sizes(troupe::nodes().size(), {.cpus = 1});
  const troupe::placement_group group =
      troupe::reserve(sizes, {.strategy = troupe::placement::strict_spread}).get();

  std::set<std::string> used;
  for (const troupe::bundle_ref& bundle : group)
    used.insert(troupe::task<troupe::this_node>({.bundle = bundle}).remote().get());

  std::cout << "ran on " << used.size() << " of " << sizes.size() << " nodes\n";
  return used.size() == sizes.size() ? 0 : 1;
}
