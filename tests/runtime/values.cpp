#include <rapidcheck.h>

#include <catch2/catch.hpp>
#include <cmath>
#include <deque>
#include <map>
#include <set>
#include <unordered_map>

#include "support/matchers.hpp"
#include "troupe/detail/zero_copy_value.hpp"
#include "troupe/runtime.hpp"

using troupe::test::says;
using namespace troupe::detail;

namespace {

enum class colour : std::uint8_t { red, green };

struct row {
  std::int64_t id = 0;
  std::string name;
  std::vector<std::uint16_t> counts;
  std::optional<std::optional<bool>> flag;
  friend bool operator==(const row&, const row&) = default;
};

struct longer_row {
  int added = 7;
  std::string name;
  std::int64_t id = 0;
};

struct tree {
  std::vector<tree> children;
};

class celsius {
public:
  explicit celsius(double degrees) : degrees_{degrees} {}
  double degrees() const { return degrees_; }

private:
  double degrees_;
};

template <class To, class From>
To convert(const From& item) {
  return decode<To>(encode(item, large_values::on_heap));
}

template <class T>
bool survives(const T& item) {
  return convert<T>(item) == item;
}

}  // namespace

template <>
struct troupe::codec<celsius> {
  static std::vector<double> encode(const celsius& c) { return std::vector(1000, c.degrees()); }
  static celsius decode(const std::vector<double>& copies) { return celsius{copies.back()}; }
};

TEST_CASE("every supported type decodes to what was encoded", "[unit]") {
  CHECK(rc::check([](std::int64_t id, const std::string& name, const std::vector<std::uint16_t>& counts,
                     std::uint64_t large, double real) {
    const row one{id, name, counts, std::optional<bool>{}};
    RC_ASSERT(survives(std::tuple{large, real, colour::green, std::vector{true, false}}));
    RC_ASSERT(survives(std::map<std::string, std::deque<row>>{{name, {one, {}}}}));
    RC_ASSERT(survives(std::vector<std::variant<std::monostate, row, int>>{{}, one, 3}));
    RC_ASSERT(survives(std::pair{std::set(counts.begin(), counts.end()), std::array{name, name + name}}));
  }));
}

TEST_CASE("text and arrays of any length keep their bytes", "[unit]") {
  const std::size_t size = GENERATE(0, 1, 1024, 1025, inline_bytes_max + 1);
  CHECK(survives(std::pair{std::string(size, '\0'), std::vector<float>(size, INFINITY)}));
}

TEST_CASE("a tensor keeps its shape, and its elements start on a cache line", "[unit]") {
  const auto rows = GENERATE(0, 1, 1000);
  const auto original = troupe::tensor<double>::zeros({rows, 3});
  const auto [text, copy] =
      convert<std::pair<std::string, troupe::tensor<double>>>(std::pair{std::string(1031, 'x'), original});
  CHECK(copy == original);
  CHECK(reinterpret_cast<std::uintptr_t>(copy.data()) % 64 == 0);
}

TEST_CASE("writing to a tensor leaves its copies alone", "[unit]") {
  auto written = troupe::tensor<int>::from({1, 2, 3});
  const auto copy = written;
  written.mutable_values()[0] = 9;
  CHECK(copy[0] == 1);
  CHECK(written[0] == 9);
}

TEST_CASE("a loose value shares its tensors, also inside another, and joins to the usual bytes", "[unit]") {
  using parts = std::tuple<troupe::tensor<int>, std::string, troupe::tensor<int>>;
  const parts original{troupe::tensor<int>::from(std::vector(1001, 1)), std::string(GENERATE(3, 2000), 'x'),
                       troupe::tensor<int>::from(std::vector(3000, 2))};
  const zero_copy_value loose = encode_zero_copy(original);
  CHECK(std::get<2>(decode<parts>(loose)).data() == std::get<2>(original).data());
  CHECK(decode<parts>(convert<zero_copy_value>(loose)) == original);
  CHECK(loose.joined().bytes == encode(original, large_values::on_heap).bytes);
  CHECK(loose.size() == loose.joined().bytes.size());

  zero_copy_value damaged = loose;
  damaged.side.pop_back();
  CHECK_THROWS_MATCHES(decode<parts>(damaged), troupe::input_error, says("bytes of the value are missing"));
}

TEST_CASE("a codec may return a temporary", "[unit]") {
  CHECK(convert<celsius>(celsius{21.5}).degrees() == 21.5);
}

TEST_CASE("a struct's fields are matched by name, so it may grow", "[unit]") {
  const auto grown = convert<longer_row>(row{.id = 5, .name = "five", .counts = {}, .flag = {}});
  CHECK(std::tie(grown.added, grown.name, grown.id) == std::tuple{7, "five", 5});
}

TEST_CASE("a value of the wrong kind or range is refused by name", "[unit]") {
  using troupe::input_error;
  CHECK_THROWS_MATCHES(convert<std::int8_t>(300), input_error, says("from -128 to 127, found 300"));
  CHECK_THROWS_MATCHES(convert<unsigned>(-1), input_error, says("found -1"));
  CHECK_THROWS_MATCHES(convert<int>(std::string{}), input_error, says("expected an integer, found text"));
  CHECK_THROWS_MATCHES(convert<troupe::tensor<float>>(troupe::tensor<int>::zeros({2})), input_error,
                       says("expected a tensor of float32, found int32[2]"));
}

TEST_CASE("nesting past the limit is refused", "[unit]") {
  tree deep;
  for (int depth = 0; depth < value_depth_max; ++depth) deep = tree{{deep}};
  CHECK_THROWS_MATCHES(convert<tree>(deep), troupe::input_error, says("nested more than 200 deep"));
}

TEST_CASE("damaged bytes give an input_error or a value, never a crash", "[unit]") {
  const std::vector rows(3, row{1, std::string(2000, 'a'), {1, 2, 3}, true});
  const std::string whole{encode(rows, large_values::on_heap).bytes.text()};
  int refused = 0;
  for (std::size_t position = 0; position < 600; ++position) {
    std::string damaged = whole;
    damaged[position] ^= static_cast<char>(1 << position % 8);
    try {
      decode<std::vector<row>>(value_from_bytes(damaged));
    } catch (const troupe::input_error&) {
      ++refused;
    }
  }
  CHECK(refused > 0);
  CHECK_THROWS_AS(decode<std::vector<row>>(value_from_bytes(whole.substr(0, whole.size() - 8))),
                  troupe::input_error);
}
