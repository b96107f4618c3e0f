// Pools that call all their actors, and the collectives among those calls.

#include <catch2/catch.hpp>
#include <csignal>
#include <numeric>

#include "support/matchers.hpp"
#include "support/signals.hpp"
#include "troupe/actors.hpp"

using namespace std::chrono_literals;
using namespace troupe::test;
using troupe::actor_group;
using troupe::tensor;

namespace {

/// Their sum depends on the order of the additions.
tensor<float> terms_of(int rank, int count) {
  auto terms = tensor<float>::uninitialized({count});
  for (int place = 0; float& each : terms.mutable_values())
    each = 1.0F / static_cast<float>(1 + (place++ * 7 + rank * 131) % 1009);
  return terms;
}

enum class mishap : std::uint8_t { returns, throws, dies };

struct teammate {
  int twice(int x) const { return 2 * x; }
  int rank(const actor_group& group) const { return group.rank(); }

  bool sums_in_order(const actor_group& group, int count) const {
    tensor<float> expected = terms_of(0, count);
    for (int rank = 1; rank < group.size(); ++rank)
      std::ranges::transform(expected, terms_of(rank, count), expected.mutable_values().begin(), std::plus{});
    const tensor<float> own = terms_of(group.rank(), count);
    return group.all_reduce(own) == expected && own == terms_of(group.rank(), count);
  }

  bool gets_roots(const actor_group& group, int count, int root) const {
    return group.broadcast(terms_of(group.rank(), count), root) == terms_of(root, count);
  }

  bool sees_all_after_barrier(const actor_group& group, const signals& board) const {
    board.count("arrived");
    group.barrier();
    return board.is_raised("arrived" + std::to_string(group.size()));
  }

  std::string mismatch(const actor_group& group) const {
    try {
      return to_string(group.all_reduce(terms_of(0, group.rank() == 2 ? 1'000'000 : 3)));
    } catch (const troupe::input_error& refusal) {
      group.barrier();
      return refusal.what();
    }
  }

  void miss_barrier(const actor_group& group, mishap of_last, int barriers_before) const {
    for (int i = 0; i < barriers_before; ++i) group.barrier();
    if (group.rank() + 1 < group.size()) return group.barrier();
    if (of_last == mishap::throws) throw std::domain_error{"no data"};
    if (of_last == mishap::dies) std::raise(SIGKILL);
  }

  bool times_out(const actor_group& group, const signals& board) const {
    group.barrier();
    // If it came at all, member 1 could see all three arrive before it hears of the timeout.
    if (group.rank() == 2) return board.await("gave up2");
    try {
      group.barrier(group.rank() == 0 ? troupe::time_limit{10ms} : std::nullopt);
    } catch (const troupe::timeout_error&) {
      return board.count("gave up"), true;
    }
    return false;
  }
};

}  // namespace

TEST_CASE("call_all calls every actor of a pool, in the order of their ranks") {
  const auto pool = troupe::actor<teammate>().pool(3);
  CHECK(troupe::get(pool.call_all<&teammate::twice>(4)) == std::vector{8, 8, 8});
  CHECK(troupe::get(pool.call_all<&teammate::rank>()) == std::vector{0, 1, 2});
  const auto with_own_rank = [](const troupe::handle<teammate>& each, const actor_group& group) {
    return each.method<&teammate::twice>().remote(group.rank());
  };
  CHECK(troupe::get(pool.call_all(with_own_rank)) == std::vector{0, 2, 4});

  const troupe::actor_pool twins{std::vector{pool.actors()[0], pool.actors()[0]}};
  CHECK_THROWS_MATCHES(twins.call_all<&teammate::rank>(), troupe::input_error, says("same actor twice"));
}

TEST_CASE_METHOD(with_signals, "collectives give every member the same bits, at any size") {
  const auto [size, shared] = GENERATE(std::pair{1, false}, std::pair{3, false}, std::pair{5, true});
  const auto pool = troupe::actor<teammate>({.shared = shared}).pool(size);
  const std::vector all(size, true);
  CHECK(troupe::get(pool.call_all<&teammate::sees_all_after_barrier>(board)) == all);
  for (const int count : {0, 1, 1000, 50'001, 200'003, (2 << 20) + 1}) {
    CAPTURE(size, count);
    CHECK(troupe::get(pool.call_all<&teammate::sums_in_order>(count)) == all);
    CHECK(troupe::get(pool.call_all<&teammate::gets_roots>(count, count % size)) == all);
  }
}

TEST_CASE("all members hear of a mismatch, and the group goes on") {
  const auto pool = troupe::actor<teammate>().pool(3);
  for (const std::string& each : troupe::get(pool.call_all<&teammate::mismatch>())) {
    CHECK(each ==
          "member 0 of the group called all_reduce(float32[3], sum), but member 2 called "
          "all_reduce(float32[1000000], sum)");
  }
  for (const auto& each : pool.call_all<&teammate::gets_roots>(1, 3))
    CHECK_THROWS_MATCHES(each.get(wait_limit), troupe::input_error, says("a group of 3 has no rank 3"));
}

TEST_CASE("a member that misses a collective fails the others, and the next call makes a new group") {
  const auto pool = troupe::actor<teammate>({.max_restarts = -1}).pool(3);
  const int barriers_before = GENERATE(0, 2);
  const auto first_after = [&](mishap what) {
    pool.call_all<&teammate::miss_barrier>(what, barriers_before).front().get(wait_limit);
  };
  CHECK_THROWS_MATCHES(first_after(mishap::returns), troupe::error,
                       says("member 2 of the group has returned"));
  CHECK_THROWS_MATCHES(first_after(mishap::throws), troupe::error, says("no data"));
  CHECK_THROWS_MATCHES(first_after(mishap::dies), troupe::actor_died_error, says("member 2 of the group"));
  CHECK(troupe::get(pool.call_all<&teammate::sums_in_order>(10)) == std::vector(3, true));
}

TEST_CASE_METHOD(with_signals, "one member's timeout ends the waits of all") {
  const auto calls = troupe::actor<teammate>().pool(3).call_all<&teammate::times_out>(board);
  for (const auto& each : calls) CHECK(each.get(wait_limit));
}
