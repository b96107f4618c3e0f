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

int refuse(int) {
  throw std::domain_error{"refused"};
}

int length_of(const std::string& text, int extra) {
  return static_cast<int>(text.size()) + extra;
}

/// FOLDER fail|wait. One call stalls, and its sibling fails or finishes.
int unfinished(const arguments& args) {
  const auto sibling = args.at(1) == "fail" ? troupe::task<refuse>().bind(1) : troupe::task<add>().bind(1, 2);
  const auto dag = troupe::task<length_of>().bind(troupe::task<stall>().bind(args.at(0)), sibling);
  try {
    return dag.execute().get();
  } catch (const troupe::task_error&) {
    std::abort();
  }
}

std::string padding(int size) {
  return std::string(size, ' ');
}

std::string doubled(const std::string& text) {
  return text + text;
}

/// NODE FOLDER. Reads a fused chain's large result only after the test has killed that node.
int lose_fused(const arguments& args) {
  const troupe::task_options there{.prefer_node = args.at(0)};
  const auto result =
      troupe::task<doubled>(there).bind(troupe::task<padding>(there).bind(1'000'000)).execute();
  troupe::wait(std::vector{result});
  stall(args.at(1));
  return result.get().size() == 2'000'000 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(
      argc, argv,
      {{"named", named}, {"chain", chain}, {"unfinished", unfinished}, {"lose_fused", lose_fused}});
}
