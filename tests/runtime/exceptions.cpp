#include <future>

#include "support/helpers.hpp"
#include "support/matchers.hpp"
#include "troupe/runtime.hpp"

namespace troupe::test::exceptions {
namespace {

struct parse_error : std::runtime_error {
  parse_error(std::string in, int at)
      : runtime_error{in + " is wrong at " + std::to_string(at)}, file{std::move(in)}, line{at} {}
  std::string file;
  int line;
  TROUPE_FIELDS(file, line);
};

struct indent_error : parse_error {
  indent_error() : parse_error{"b.txt", 2} {}
  int width = 0;
  TROUPE_FIELDS_WITH_BASE(parse_error, width);
};

struct unlisted_error : parse_error {
  unlisted_error() : parse_error{"c.txt", 3} {}
};

struct bad_order : input_error {
  using input_error::input_error;
};

struct holding_error : std::runtime_error {
  using runtime_error::runtime_error;
  ref<int> held;
  TROUPE_FIELDS(held);
};

template <class Exception>
int fail_with() {
  throw Exception{};
}

int parse(int line) {
  throw parse_error{"a.txt", line};
}

template <class Exception>
Exception caught_from(const auto& run) {
  // The derived type comes first, so that the order of registering cannot be what picks it.
  register_exception<indent_error>();
  register_exception<parse_error>();
  register_exception<bad_order>();
  register_exception<holding_error>();
  try {
    run();
  } catch (const Exception& thrown) {
    return thrown;
  }
  throw std::logic_error{"nothing was thrown"};
}

TEST_CASE("a registered exception is caught as itself, with its fields") {
  const ref<int> failed = task<parse>().remote(7);
  const auto thrown = caught_from<parse_error>([&] { failed.get(wait_limit); });
  CHECK(std::pair{thrown.file, thrown.line} == std::pair{std::string{"a.txt"}, 7});
  CHECK_THROWS_WITH(failed.get(), "a.txt is wrong at 7");
  CHECK_THROWS_AS(get(std::vector{failed}), parse_error);
  CHECK_THROWS_AS(failed.future().get(), parse_error);
  CHECK_THROWS_AS(task<parse>().remote(failed).get(wait_limit), parse_error);
}

TEST_CASE("an exception arrives as its nearest registered type") {
  constexpr auto indent = [] {
    indent_error made;
    made.width = 4;
    throw made;  // NOLINT(misc-throw-by-value-catch-by-reference)
  };
  CHECK(caught_from<indent_error>([&] { task<indent>().remote().get(wait_limit); }).width == 4);
  CHECK(caught_from<parse_error>([] { task<fail_with<unlisted_error>>().remote().get(wait_limit); }).line ==
        3);
  CHECK_THROWS_AS(task<fail_with<std::bad_cast>>().remote().get(wait_limit), task_error);
  constexpr auto order = [] { throw bad_order{"no such item"}; };
  CHECK_THROWS_MATCHES(task<order>().remote().get(wait_limit), bad_order, says("no such item"));
}

int pass_on() try { return task<parse>().remote(1).get(); } catch (parse_error& thrown) {
  ++thrown.line;
  throw;
}

generator<int> fail_second() {
  co_yield 1;
  co_yield parse(5);
}

TEST_CASE("a registered exception passes through a parent and a stream") {
  CHECK(caught_from<parse_error>([] { task<pass_on>().remote().get(wait_limit); }).line == 2);
  stream<int> items = task<fail_second>().remote();
  CHECK(items.next(wait_limit) == 1);
  CHECK(caught_from<parse_error>([&] { items.next(wait_limit); }).line == 5);
}

TEST_CASE("an exception whose fields cannot travel says so") {
  constexpr auto hold = [] {
    holding_error made{"held"};
    made.held = put(1);
    throw made;  // NOLINT(misc-throw-by-value-catch-by-reference)
  };
  CHECK_THROWS_MATCHES(task<hold>().remote().get(wait_limit), task_error, says("they hold a ref"));
}

}  // namespace
}  // namespace troupe::test::exceptions
