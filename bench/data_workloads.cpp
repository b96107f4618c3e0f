// The `data_` workloads have the sizes and the checks of their namesakes in the peers' scripts.

#include "data_workloads.hpp"

#include <fstream>
#include <numeric>
#include <stdexcept>

#include "troupe/data.hpp"

namespace troupe::bench {
namespace {

using integer = std::int64_t;
constexpr integer all_rows = 10'000'000;
const data::batch_options in_batches{.batch_size = 4096};

data::dataset numbers(integer rows) {
  return data::range(rows).repartition(20);
}

data::batch doubled(const data::batch& rows) {
  const auto ids = rows.column<integer>("id");
  auto twice = tensor<integer>::uninitialized({ids.size()});
  std::ranges::transform(ids, twice.mutable_values().begin(), [](integer id) { return 2 * id; });
  return {{"id", twice}};
}

struct order {
  integer id;
  integer quantity;
  double price;
  std::string customer;
};

order order_of(integer id) {
  return {id, id % 97, static_cast<double>(id % 100'000) / 100, "customer " + std::to_string(id % 9973)};
}

void drain(const data::batch_stream& batches, integer expected) {
  integer total = 0;
  for (const data::batch& rows : batches) {
    const auto ids = rows.column<integer>("id");
    total = std::reduce(ids.begin(), ids.end(), total);
  }
  if (total != expected) throw std::runtime_error{"the rows have a wrong sum"};
}

void rate_of_sums(const meter& m, const std::string& key, const std::function<data::dataset()>& sales) {
  integer cents = 0;
  std::ifstream{"cents"} >> cents;
  const auto run = [&] {
    const auto sums = sales().group_by(key).aggregate(data::sum("cents").as("id")).iter_batches();
    drain(sums, cents);
  };
  m.rate(run, m.size(all_rows), "rows/s", 3);
}

}  // namespace

void table_group(const meter& m) {
  rate_of_sums(m, "item", [] { return data::read_parquet("sales"); });
}

void table_join(const meter& m) {
  rate_of_sums(m, "region",
               [] { return data::read_parquet("sales").join(data::read_parquet("shops.parquet"), "shop"); });
}

void table_rewrite(const meter& m) {
  int copy = 0;
  m.rate([&] { data::read_parquet("sales").write_parquet("copies/" + std::to_string(++copy)); },
         m.size(all_rows), "rows/s", 3);
  std::filesystem::remove_all("copies");
}

void data_map(const meter& m) {
  const integer n = m.size(all_rows);
  m.rate([&] { drain(numbers(n).map_batches<doubled>().iter_batches(in_batches), n * (n - 1)); }, n,
         "rows/s");
}

void data_shuffle(const meter& m) {
  const integer n = m.size(all_rows);
  m.rate([&] { drain(numbers(n).random_shuffle({.seed = 0}).iter_batches(in_batches), n * (n - 1) / 2); }, n,
         "rows/s");
}

void data_first_batch(const meter& m) {
  const integer n = m.size(all_rows);
  const auto first_batch_ms = [&] {
    const stopwatch watch;
    const data::batch_stream batches = numbers(n).map_batches<doubled>().iter_batches(in_batches);
    std::ignore = *batches.begin();
    const double seconds = watch.seconds();
    drain(batches, n * (n - 1));
    return seconds * 1e3;
  };
  m.of("cold").sample(first_batch_ms, "ms", 1);
  m.of("warm").sample(first_batch_ms, "ms");
}

void read_csv(const meter& m) {
  const integer n = m.size(all_rows / 2);
  const char* const file = "table.csv";
  data::range(n).map<order_of>().write_csv(file);
  m.rate([&] { drain(data::read_csv(file).iter_batches(), n * (n - 1) / 2); }, n, "rows/s");
}

}  // namespace troupe::bench
