#include "launch/memory_guard.hpp"

#include <catch2/catch.hpp>

using namespace std::chrono_literals;
using troupe::detail::memory_guard;

TEST_CASE("the check on memory is put off only while the room that it found must last", "[unit]") {
  const auto now = troupe::detail::steady::now();
  const auto time_to_fill = [&](std::uint64_t limit, std::chrono::milliseconds since) {
    memory_guard guard{limit};
    REQUIRE_FALSE(guard.shortage({}, now));
    return guard.time_to_fill(now + since);
  };
  CHECK(memory_guard{0}.time_to_fill(now) == 0ms);
  CHECK(time_to_fill(1 << 20, 0ms) == 0ms);
  CHECK(time_to_fill(0, 0ms) > 0ms);
  CHECK(time_to_fill(0, 0ms) <= 1s);
  CHECK(time_to_fill(0, 1s) == 0ms);
}
