#include <bitset>
#include <complex>
#include <filesystem>
#include <numeric>

#include "support/helpers.hpp"
#include "support/matchers.hpp"
#include "troupe/runtime.hpp"

namespace troupe::test::types {
namespace {

using namespace std::chrono_literals;

template <class T>
T same(T item) {
  return item;
}

template <class T>
T echoed(const T& item) {
  return task<same<T>>().remote(item).get(wait_limit);
}

TEST_CASE("types of the standard library travel without a codec") {
  CHECK(echoed(std::filesystem::path{"/data/a b\xff.csv"}) == "/data/a b\xff.csv");
  const auto now = std::chrono::system_clock::now();
  CHECK(echoed(now) == now);
  const std::chrono::sys_days day{std::chrono::days{-3}};
  CHECK(echoed(day) == day);
  CHECK(echoed(std::complex{1.5, -2.0}) == std::complex{1.5, -2.0});
  CHECK(echoed(std::bitset<70>{5}.set(69)) == std::bitset<70>{5}.set(69));
  CHECK(*echoed(std::make_unique<std::string>("text")) == "text");
  CHECK(echoed(std::unique_ptr<int>{}) == nullptr);
  CHECK(*echoed(std::make_shared<const int>(4)) == 4);
  CHECK(echoed(std::optional{std::shared_ptr<int>{}}) == std::optional{std::shared_ptr<int>{}});
  CHECK(echoed(std::make_unique<std::optional<int>>()) != nullptr);
}

TEST_CASE("a vector of complex numbers is packed, and can be gathered from refs") {
  using numbers = std::vector<std::complex<float>>;
  const numbers many(100'000, {1, 2});
  CHECK(echoed(many) == many);
  CHECK(echoed(numbers{}).empty());
  CHECK(detail::encode(many, detail::large_values::on_heap).size < 801'000);
  const std::vector refs{put(std::complex<float>{3, 4})};
  CHECK(task<same<numbers>>().remote(refs).get(wait_limit) == numbers{{3, 4}});
}

struct point {
  int x, y;
  bool operator==(const point&) const = default;
};

struct particle {
  char name[8];
  double matrix[2][3];
  std::string tags[2];
  point corners[2];
  bool flags[3];
  std::optional<int> charge;
  float samples[2000];
  int one[1];
  bool operator==(const particle&) const = default;
};

TEST_CASE("C arrays in a struct travel") {
  CHECK(detail::field_names<particle> == "name,matrix,tags,corners,flags,charge,samples,one,");
  particle sent{"muon", {{1, 2, 3}, {4, 5, 6}}, {"a", "b"}, {{1, 2}, {3, 4}}, {true, false, true}, -1, {},
                {7}};
  std::iota(std::begin(sent.samples), std::end(sent.samples), 0.F);
  CHECK(echoed(sent) == sent);
}

TEST_CASE("a C array of another length is refused", "[unit]") {
  struct two {
    int items[2];
  };
  struct three {
    int items[3];
  };
  CHECK_THROWS_WITH(detail::decode<three>(detail::encode(two{})), "expected 3 items, found 2");
}

TEST_CASE("options in braces take what the owning ones do") {
  const std::filesystem::path node = this_node();
  const resource_amounts::value_type none{"absent", 0};
  CHECK(task<this_node>({.resources = {none}, .node = node}).remote().get(wait_limit) == node);
}

struct no_default {
  explicit no_default(int) {}
};

TEST_CASE("fields are counted also where some have no default", "[unit]") {
  struct mixed {
    int first[3];
    number<int> second = 1;
    any_tensor third{dtype::int8};
    std::string fourth;
  };
  struct required {
    int first;
    no_default second;
    int third;
  };
  struct empty {};
  struct nested {
    empty first;
    point second;
    std::array<int, 3> third;
  };
  CHECK(detail::field_count<mixed> == 4);
  CHECK(detail::field_count<required> == 3);
  CHECK(detail::field_count<empty> == 0);
  CHECK(detail::field_count<nested> == 3);
}

class account {
  TROUPE_FIELDS(owner_, balance_);

public:
  account(std::string owner, double balance) : owner_{"Dr " + std::move(owner)}, balance_{balance} {}
  account(const account&) = default;
  virtual ~account() = default;
  bool operator==(const account&) const = default;

protected:
  std::string owner_;
  double balance_;
};

class savings : public account {
public:
  explicit savings(double rate) : account{"Who", 10}, rates_{rate, 2 * rate} {}
  bool operator==(const savings&) const = default;

private:
  savings() : savings{0} {}
  double rates_[2];
  TROUPE_FIELDS_WITH_BASE(account, rates_);
};

struct named_point : point {
  std::string name;
  TROUPE_FIELDS_WITH_BASE(point, name);
  bool operator==(const named_point&) const = default;
};

TEST_CASE("a class lists its private members and its base") {
  CHECK(echoed(account{"No", 2.5}) == account{"No", 2.5});
  CHECK(echoed(savings{0.5}) == savings{0.5});
  CHECK(echoed(named_point{{1, 2}, "a"}) == named_point{{1, 2}, "a"});
  CHECK(detail::field_names<savings> == "owner_,balance_,rates_,");
  CHECK(detail::field_names<named_point> == "x,y,name,");
}

TEST_CASE("a derived object is not cut down to its base in silence") {
  using Catch::Contains;
  CHECK_THROWS_WITH(task<same<account>>().remote(savings{1}), Contains("savings was given as a"));
  CHECK_THROWS_AS(put(std::shared_ptr<account>{std::make_shared<savings>(1)}), input_error);
}

struct tree {
  int value = 0;
  std::vector<std::shared_ptr<tree>> children{};
};

TEST_CASE("shared pointers to one object still share it") {
  // As a tree this would have 2^40 leaves.
  auto top = std::make_shared<tree>();
  for (int level = 1; level <= 40; ++level) top = std::make_shared<tree>(tree{level, {top, top}});
  int levels = 0;
  for (auto at = echoed(top); !at->children.empty(); at = at->children.front(), ++levels)
    REQUIRE(at->children.front() == at->children.back());
  CHECK(levels == 40);
}

TEST_CASE("a reader without pointers sees a copy for each shared one", "[unit]") {
  const auto shared = std::make_shared<point>(point{1, 2});
  const detail::value encoded = detail::encode(std::vector{shared, shared});
  CHECK(detail::decode<std::vector<point>>(encoded) == std::vector<point>{{1, 2}, {1, 2}});
}

TEST_CASE("a cycle of shared pointers is refused") {
  const auto loop = std::make_shared<tree>();
  loop->children.push_back(loop);
  CHECK_THROWS_WITH(put(loop), Catch::Contains("cycle"));
  loop->children.clear();
}

template <class View>
std::pair<std::size_t, bool> size_and_place(View items) {
  return {items.size(), is_in_store(items.data())};
}

double sum_of_x(std::span<const point> points, std::span<const double, 2> more) {
  return std::accumulate(points.begin(), points.end(), more[0] + more[1],
                         [](double sum, point each) { return sum + each.x; });
}

TEST_CASE("a span or a string_view parameter reads the store in place") {
  const std::vector<float> numbers(1'000'000);
  const auto reader = task<size_and_place<std::span<const float>>>();
  const std::pair in_place{numbers.size(), true};
  CHECK(reader.remote(numbers).get(wait_limit) == in_place);
  CHECK(reader.remote(std::span{numbers}).get(wait_limit) == in_place);
  CHECK(reader.remote(put(numbers)).get(wait_limit) == in_place);
  CHECK(reader.remote(put(tensor<float>::zeros({1000, 1000}))).get(wait_limit) == in_place);
  CHECK(task<size_and_place<std::string_view>>().remote(std::string(1'000'000, 'x')).get(wait_limit) ==
        in_place);
  CHECK(reader.remote(std::vector{put(1.F), put(2.F)}).get(wait_limit) == std::pair{std::size_t{2}, false});
}

TEST_CASE("a span takes whatever lies in one piece") {
  const point points[]{{1, 0}, {2, 0}};
  CHECK(task<sum_of_x>().remote(points, std::array{0.5, 4.0}).get(wait_limit) == 7.5);
  CHECK_THROWS_WITH(task<sum_of_x>().remote(points, std::vector{1.0}).get(wait_limit),
                    Catch::Contains("expected 2 items, found 1"));
}

}  // namespace
}  // namespace troupe::test::types
