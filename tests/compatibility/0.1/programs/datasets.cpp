#include <sstream>

#include "parts.hpp"

namespace {

namespace data = troupe::data;

struct sale {
  std::string shop;
  std::int64_t price;
  bool operator==(const sale&) const = default;
};

data::batch with_epoch(const data::batch& rows, const data::map_context& context) {
  return rows.with("epoch", data::column_of(std::vector(rows.rows(), context.epoch)));
}

struct first_rows {
  data::batch operator()(const data::batch& rows) const { return rows.slice(0, count); }
  std::int64_t count;
};

void use_files(const data::dataset& sales) {
  const std::filesystem::path folder = std::filesystem::current_path();
  const auto all = sales.take<sale>(9);
  sales.write_csv("sales.csv", {.separator = ';', .guard_formulas = true});
  sales.write_jsonl("sales.jsonl");
  sales.write_npy("prices.npy", "price");
  expect(data::read_csv(folder / "sales.csv", {.separator = ';',
                                               .decimal = '.',
                                               .header = true,
                                               .skip_lines = 0,
                                               .types = {{"shop", "string"}},
                                               .columns = {},
                                               .block_bytes = 1 << 20})
             .take<sale>(9) == all);
  expect(data::read_jsonl(folder / "sales.jsonl", {.types = {}, .columns = {}, .block_bytes = 1 << 20})
             .take<sale>(9) == all);
  expect(data::read_npy(folder / "prices.npy", {.column = "price", .block_bytes = 1 << 20}).count() == 3);
  expect(data::read_text(folder / "sales.csv", {.keep_blank_lines = false, .block_bytes = 1 << 20}).count() ==
         4);
  expect(
      data::read_binary_files(folder / "sales.csv", {.decompress = false, .block_bytes = 1 << 20}).count() ==
      1);
}

void use_pipelines() {
  const data::pipeline pipe =
      data::range(100)
          .repartition(5)
          .window({.blocks = 2, .bytes = {}})
          .repeat(2)
          .random_shuffle_each_window({.seed = 0, .same_each_epoch = false})
          .map_batches<with_epoch>(
              {.batch_size = 10, .actors = 1, .cpus = 1, .gpus = 0, .memory_bytes = 0, .resources = {}})
          .with_options({.seed = 1, .budget_bytes = 0, .disable = {}, .progress = false});
  expect((std::ostringstream{} << pipe).str() == "DatasetPipeline(num_windows=6, num_stages=3)");
  std::int64_t rows = 0;
  const data::epoch_stream epochs = pipe.iter_epochs({.from = ""});
  for (const data::epoch& epoch : epochs) {
    for (const data::batch& b : epoch.iter_batches(
             {.batch_size = 30, .drop_last = true, .prefetch = 1, .shuffle_buffer = 10, .from = ""})) {
      expect(b.column<std::int64_t>("epoch")[0] == epoch.index() && !b.nulls("id")[0]);
      rows += b.rows();
    }
  }
  expect(rows == 180 && !pipe.stats().stages.empty() && !pipe.report().passes.empty() &&
         !troupe::to_dot(pipe).empty());

  const std::vector<data::shard> shards = data::range(11).split(2, {.equal = true});
  int share = 0;
  for ([[maybe_unused]] const std::int64_t id : shards[1].iter_rows<std::int64_t>()) ++share;
  expect(share == 5 && shards[1].index() == 1);
  expect(data::range(10).repartition(2).map_batches<first_rows>(2).count() == 4);
}

}  // namespace

void use_datasets(const words&) {
  const data::dataset sales = data::from_items({sale{"b", 5}, sale{"a", 2}, sale{"b", 1}}).materialize();
  const data::batch totals =
      sales.group_by("shop")
          .aggregate({data::sum("price").as("price"), data::count(), data::mean("price")})
          .take(9);
  expect(data::rows_of<sale>(totals) == std::vector<sale>{{"a", 2}, {"b", 6}} &&
         totals.column<std::string>("shop")[1] == "b");
  expect(sales.sort({"shop", data::descending("price")}).select({"price"}).limit(2).take<int>(9) ==
         std::vector{2, 5});
  expect(sales.union_with(sales).random_shuffle().zip(data::range(6)).count() == 6);
  expect(data::range(4)
             .filter<[](int id) { return id >= 2; }>()
             .map<add>(10)
             .flat_map<[](int id) {
               return std::vector{id, id};
             }>()
             .take<int>(9) == std::vector{12, 12, 13, 13});
  expect(data::from_tensor(troupe::tensor<float>::zeros({3, 2})).count() == 3);
  use_files(sales);
  use_pipelines();
}
