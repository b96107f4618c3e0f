#include <catch2/catch.hpp>

#include "protocol/wire/message.hpp"
#include "support/matchers.hpp"

namespace troupe::detail {
namespace {

namespace original {
enum class mode : std::uint8_t { fast, slow };
struct part {
  mode how;
  std::int32_t count;
};
struct order {
  std::vector<part> parts;
};
}  // namespace original

namespace reordered {
enum class mode : std::uint8_t { slow, fast };
struct part {
  mode how;
  std::int32_t count;
};
}  // namespace reordered

struct same_part {
  original::mode how;
  std::int32_t count;
};
struct part_with_renamed_field {
  original::mode how;
  std::int32_t size;
};
struct part_with_wider_field {
  original::mode how;
  std::int64_t count;
};

template <class Part>
struct order_of {
  std::vector<Part> parts;
};

TEST_CASE("a message's layout changes with any field, however deep", "[unit]") {
  CHECK(layout_of<original::order> == layout_of<order_of<same_part>>);
  CHECK(layout_of<original::order> != layout_of<order_of<part_with_renamed_field>>);
  CHECK(layout_of<original::order> != layout_of<order_of<part_with_wider_field>>);
  CHECK(layout_of<original::order> != layout_of<order_of<reordered::part>>);
}

TEST_CASE("the protocol's version changes with a message's name or layout, and not with their order",
          "[unit]") {
  const std::uint32_t version = version_of({{"asked", 1}, {"told", 2}});
  CHECK(version == version_of({{"told", 2}, {"asked", 1}}));
  CHECK(version != version_of({{"asked", 1}, {"said", 2}}));
  CHECK(version != version_of({{"asked", 1}, {"told", 3}}));
  CHECK(version != version_of({{"asked", 1}}));
}

TEST_CASE("messages whose kinds collide are refused", "[unit]") {
  REQUIRE(kind_named("costarring") == kind_named("liquid"));
  CHECK_THROWS_MATCHES(version_of({{"costarring", 1}, {"liquid", 2}}), error,
                       test::says("costarring and liquid"));
  CHECK_THROWS_MATCHES(version_of({{"asked", 1}, {"asked", 2}}), error, test::says("same kind"));
}

TEST_CASE("the messages that an executable uses are listed, and their kinds differ", "[unit]") {
  CHECK(name_of(kind_of<gone>) == "gone");
  CHECK(name_of(kind_named("call_message")) == "call_message");
  CHECK_NOTHROW(version_of(wire_types()));
}

}  // namespace
}  // namespace troupe::detail
