// Rows as structs: maps, filters, groups and sorts a million sales, then prints what each stage did.

#include <iostream>
#include <troupe/data.hpp>

namespace data = troupe::data;

struct sale {
  std::string shop;
  double price;
};

struct summary {
  std::string shop;
  std::int64_t sales;
  double income;
};

sale invent(std::int64_t id) {
  return {id % 4 == 0 ? "north" : "south", static_cast<double>(id % 10)};
}

bool is_paid(const sale& row) {
  return row.price > 0;
}

int main(int argc, char** argv) {
  const auto cluster = troupe::init(argc, argv);
  const auto shops = data::range(1'000'000)
                         .map<invent>()
                         .filter<is_paid>()
                         .group_by("shop")
                         .aggregate({data::count().as("sales"), data::sum("price").as("income")})
                         .sort(data::descending("income"));
  double total = 0;
  for (const summary& each : shops.iter_rows<summary>()) {
    std::cout << each.shop << ": " << each.sales << " sales\n";
    total += each.income;
  }
  std::cout << shops.stats();
  return total == 4'500'000 ? 0 : 1;
}
