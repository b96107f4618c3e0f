// Scenarios of DAGs, for `troupe dump` to draw.

#include "scenario.hpp"
#include "troupe/dag.hpp"

namespace {

int add(int a, int b) {
  return a + b;
}

/// NAME
int named(const arguments& args) {
  auto [x] = troupe::inputs<int>();
  return troupe::task<add>().bind(troupe::named(args.at(0), x), 1).name(args.at(0)).execute(-1).get();
}

/// LENGTH plain|compiled
int chain(const arguments& args) {
  const int length = std::stoi(args.at(0));
  auto [last] = troupe::inputs<int>();
  for (int link = 0; link < length; ++link) last = troupe::task<add>().bind(last, 1);
  return (args.at(1) == "compiled" ? troupe::compile(last) : troupe::optimize(last)).execute(-length).get();
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv, {{"named", named}, {"chain", chain}});
}
