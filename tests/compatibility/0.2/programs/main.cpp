// What is new in release 0.2. `store` leaves things in its new formats, and `open` expects them.

#include <fstream>
#include <iostream>
#include <troupe/graph.hpp>

#include "../../0.1/programs/parts.hpp"

// Cached results and durable states are found by these names.
std::string remembered(int number) {
  return std::string(number, std::filesystem::exists("is_storing") ? 's' : 'o');
}

struct account {
  int deposit(int amount) { return balance += amount; }
  int balance = 0;
};

namespace {

troupe::async<int> fibonacci(int n) {
  if (n < 2) co_return n;
  auto first = troupe::task<fibonacci>().remote(n - 1);
  auto second = troupe::task<fibonacci>().remote(n - 2);
  co_return co_await first + co_await second;
}

troupe::continuation<int> halve(int number) {
  if (number % 2 == 1) return number;
  return troupe::task<halve>().bind(number / 2);
}

int deposit(int amount) {
  const auto savings =
      troupe::actor<account>({.name = "savings", .detached = true, .durable = true}).remote();
  return savings.method<&account::deposit>().remote(amount).get();
}

void add_ratings(const std::string& rows, bool append) {
  std::ofstream{"users.csv"} << "userId,age\n1,30\n2,40\n";
  std::ofstream{"ratings.csv"} << "userId,filmId,stars\n" << rows;
  troupe::graph::from_tables("kept/films", {{"user", "users.csv"}},
                             {{"user", "rates", "film", "ratings.csv"}}, {.append = append});
}

void store() {
  std::ofstream{"is_storing"} << '\n';
  expect(troupe::task<remembered>({.cache = "v1"}).remote(3).get() == "sss");
  expect(deposit(5) == 5);
  add_ratings("1,1,4\n1,2,3.5\n", false);
  add_ratings("2,9,1\n", true);
}

void open() {
  expect(troupe::task<remembered>({.cache = "v1"}).remote(3).get() == "sss");
  expect(deposit(1) == 6);
  add_ratings("2,1,2\n", true);
  const auto films = troupe::graph::load("kept/films");
  expect(films.edge_count() == 4);
  const auto ages = films.node_features<std::int64_t>(films.ids_of("user", {2, 1}), {"age"});
  expect(ages[0] == 40 && ages[1] == 30);
}

}  // namespace

int main(int argc, char** argv) try {
  const auto cluster = troupe::init(argc, argv);
  expect(argc == 2);
  expect(troupe::task<fibonacci>().remote(10).get() == 55);
  expect(troupe::task<halve>().remote(48).get() == 3);
  argv[1] == std::string{"store"} ? store() : open();
} catch (const std::exception& cause) {
  std::cerr << cause.what() << '\n';
  return 1;
}
