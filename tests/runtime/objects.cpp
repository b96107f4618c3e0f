#include <algorithm>
#include <catch2/catch.hpp>
#include <numeric>

#include "support/helpers.hpp"
#include "troupe/runtime.hpp"

using troupe::ref;
using troupe::task;
using troupe::test::wait_limit;

namespace {

using numbers = troupe::tensor<std::int64_t>;

numbers ascending(std::int64_t size) {
  auto made = numbers::uninitialized({size});
  std::iota(made.mutable_values().begin(), made.mutable_values().end(), 0);
  return made;
}

bool counts_up(const numbers& given) {
  return given == ascending(static_cast<std::int64_t>(given.size()));
}

ref<numbers> put_count(std::int64_t size) {
  return troupe::put(ascending(size));
}

std::int64_t sum_sizes(const std::vector<ref<numbers>>& parts) {
  std::int64_t sum = 0;
  for (const numbers& part : troupe::get(parts)) sum += static_cast<std::int64_t>(part.size());
  return sum;
}

std::string far_node() {
  return troupe::nodes().back().id;
}

}  // namespace

TEST_CASE("values around the inline limit and the chunk size reach every node whole") {
  const std::int64_t size = GENERATE(12'780, 12'800, 16'384, 16'385, 3'000'001);
  const auto stored = troupe::put(ascending(size));
  for (const troupe::node_info& node : troupe::nodes()) {
    CHECK(task<counts_up>({.node = node.id}).remote(stored).get(wait_limit));
    CHECK(task<counts_up>({.node = node.id}).remote(ascending(size)).get(wait_limit));
    CHECK(task<ascending>({.node = node.id}).remote(size).get(wait_limit) == ascending(size));
  }
}

TEST_CASE("a large value is read in place, and writing to it copies") {
  auto stored = troupe::put(ascending(100'000));
  numbers first = stored.get();
  const numbers second = stored.get();
  CHECK(first.data() == second.data());
  first.mutable_values()[0] = -1;
  CHECK(counts_up(stored.get()));

  stored = {};
  const auto taking_its_place = troupe::put(numbers::zeros({100'000}));
  CHECK(counts_up(second));
}

TEST_CASE("refs travel inside values, pending or not") {
  const std::vector parts{troupe::put(ascending(3)), task<ascending>().remote(50'000),
                          task<put_count>({.node = far_node()}).remote(70'000).get(wait_limit)};
  CHECK(task<sum_sizes>({.node = far_node()}).remote(parts).get(wait_limit) == 120'003);
  CHECK(task<sum_sizes>().remote(troupe::put(parts)).get(wait_limit) == 120'003);
}

TEST_CASE("a ref keeps its value after every ref around it has gone") {
  const auto inner = troupe::put(troupe::put(troupe::put(ascending(40'000)))).get().get();
  CHECK(task<counts_up>({.node = far_node()}).remote(inner).get(wait_limit));
}

TEST_CASE("a long chain of refs inside values is dropped without recursion") {
  troupe::detail::object last;
  for (int link = 0; link < 500'000; ++link) last = troupe::detail::put_value(troupe::detail::encode(last));
  const std::weak_ptr first = last;
  last.reset();
  CHECK(first.expired());
}
