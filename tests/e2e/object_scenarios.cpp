// Scenarios of objects in danger: on a node that is lost, and in a store that is too small.

#include <numeric>

#include "ledger.hpp"
#include "scenario.hpp"

namespace {

using troupe::ref;
using troupe::task;
using numbers = troupe::tensor<std::int64_t>;
constexpr std::int64_t numbers_per_mib = 1 << 17;

numbers count_from(std::int64_t first, std::int64_t mib) {
  auto made = numbers::uninitialized({mib * numbers_per_mib});
  std::iota(made.mutable_values().begin(), made.mutable_values().end(), first);
  return made;
}

numbers shifted(const numbers& given) {
  return count_from(given[0] + 1, std::ssize(given) / numbers_per_mib);
}

std::string describe(const numbers& given) {
  const bool counts_up =
      std::ranges::adjacent_find(given, [](auto a, auto b) { return b != a + 1; }) == given.end();
  return (counts_up ? "intact from " : "damaged from ") + std::to_string(given[0]);
}

std::pair<numbers, numbers> two_counts() {
  return {count_from(30, 1), count_from(40, 1)};
}

troupe::generator<numbers> counts() {
  for (int first = 50;; ++first) co_yield count_from(first, 1);
}

ref<numbers> put_count() {
  return troupe::put(count_from(0, 1));
}

/// FOLDER NODE
int lose_objects(const arguments& args) {
  const troupe::task_options there{.prefer_node = args.at(1)};
  // Only the end of the chain is held, so the rest is gone before the node is.
  ref<numbers> chain = task<count_from>(there).remote(0, 1);
  for (int i = 0; i < 20; ++i) chain = task<shifted>(there).remote(chain);
  troupe::wait(std::vector{chain});
  const auto part = std::get<1>(task<two_counts>(there).remote_split());
  troupe::wait(std::vector{part});
  const auto item = [&] {
    auto items = task<counts>(there).remote();
    items.next_ref();
    return *items.next_ref();
  }();
  const auto without_retries = task<count_from>({.max_retries = 0, .node = args.at(1)}).remote(0, 1);
  troupe::wait(std::vector{without_retries});
  const auto stored = task<put_count>({.node = args.at(1)}).remote().get();

  stall(args.at(0));
  std::cout << describe(chain.get()) << std::endl;
  for (const ref<numbers>& each : {part, item, without_retries, stored})
    report(task<describe>().remote(each));
  return 0;
}

/// FOLDER_WHILE_HELD FOLDER_AFTERWARDS COUNT MIB
int overfill(const arguments& args) {
  std::vector<ref<numbers>> all(std::stoul(args.at(2)));
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = troupe::put(count_from(static_cast<std::int64_t>(i), std::stol(args.at(3))));
  stall(args.at(0));
  const std::vector<troupe::node_info> nodes = troupe::nodes();
  for (std::size_t i = 0; i < all.size(); ++i) {
    // Most are read where they lie, and some by another node, from the disk.
    std::cout
        << task<describe>({.node = (i % 16 == 0 ? nodes.back() : nodes.front()).id}).remote(all[i]).get()
        << std::endl;
  }
  all.clear();
  stall(args.at(1));
  return 0;
}

/// MIB. Prints how many times over each node sent the object.
int broadcast(const arguments& args) {
  const std::int64_t mib = std::stol(args.at(0));
  const auto stored = troupe::put(count_from(7, mib));
  std::vector<ref<std::string>> reads;
  for (const auto& node : troupe::nodes()) reads.push_back(task<describe>({.node = node.id}).remote(stored));
  if (troupe::get(reads) != std::vector<std::string>(reads.size(), "intact from 7")) return 1;
  for (const auto& node : troupe::nodes())
    std::cout << troupe::store_of(node.id).sent_bytes / (mib << 20) << '\n';
  return 0;
}

/// Submits 100 pairs of a large result and its reader at once, and prints the bytes that were spilled.
int produce_and_consume(const arguments&) {
  std::vector<ref<std::string>> reads(100);
  for (ref<std::string>& each : reads) each = task<describe>().remote(task<count_from>().remote(7, 10));
  if (troupe::get(reads) != std::vector<std::string>(reads.size(), "intact from 7")) return 1;
  std::cout << troupe::store_of(troupe::this_node()).ever_spilled_bytes << '\n';
  return 0;
}

/// NAMESPACE
int create_ledger(const arguments& args) {
  std::ignore = troupe::actor<ledger>({.name = "books", .name_space = args.at(0), .detached = true}).remote();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"lose_objects", lose_objects},
                       {"overfill", overfill},
                       {"broadcast", broadcast},
                       {"produce_and_consume", produce_and_consume},
                       {"create_ledger", create_ledger}});
}
