#include <fstream>
#include <iostream>
#include <thread>

#include "parts.hpp"

namespace {

int refuse(int number) {
  throw std::out_of_range{"not " + std::to_string(number)};
}

troupe::tensor<float> large() {
  return troupe::tensor<float>::zeros({100'000});
}

void linger() {
  while (!troupe::is_cancelled()) std::this_thread::sleep_for(10ms);
}

troupe::node<int> folded_and_fused() {
  const auto [x] = troupe::inputs<int>("x");
  const auto three = troupe::task<add>({.pure = true}).bind(1, 2);
  const auto sum = troupe::task<add>().bind(troupe::task<add>().bind(x, three), 1);
  return troupe::deployment<model>().bind(1).method<&model::forward>().bind(sum);
}

troupe::data::pipeline shuffled_ids() {
  return troupe::data::range(24)
      .repartition(4)
      .window({.blocks = 2})
      .repeat(2)
      .random_shuffle_each_window()
      .map<add>(100);
}

troupe::data::pipeline every_operator() {
  namespace data = troupe::data;
  std::ofstream{"ids.csv"} << "id\n7\n3\n7\n5\n";
  const data::dataset groups = data::read_csv(std::filesystem::absolute("ids.csv"), {.block_bytes = 100})
                                   .group_by("id")
                                   .aggregate(data::count());
  const data::dataset held = data::from_items({20, 21, 22}).zip(data::range(3).materialize());
  return groups.select({"id"})
      .union_with(held.select({"id"}))
      .union_with(data::range(30).random_shuffle({.seed = 1}))
      .sort(data::descending("id"))
      .limit(25)
      .repartition(5)
      .window({.bytes = 100})
      .repeat(2)
      .random_shuffle_each_window({.same_each_epoch = true})
      .map_batches<[](const data::batch& rows) { return rows; }>({.batch_size = 3});
}

troupe::data::batch_stream batches_of(const std::string& plan, const troupe::data::batch_options& options) {
  if (plan == "shard") return shuffled_ids().split(1)[0].iter_batches(options);
  if (plan == "iterable") {
    const auto window = [] { return troupe::data::range(12).random_shuffle(); };
    return troupe::data::from_iterable(std::vector{window, window}).iter_batches(options);
  }
  return (plan == "operators" ? every_operator() : shuffled_ids()).iter_batches(options);
}

}  // namespace

void leave_history(const words&) {
  const troupe::trace_span span{"the whole job"};
  std::cout << folded_and_fused().execute(4).get() << std::endl;
  std::cerr << shuffled_ids().take(48).rows() << " rows" << std::endl;
  expect(throws<troupe::task_error>([] { troupe::task<refuse>().remote(7).get(); }));
  const auto failing = troupe::task<refuse>().bind(folded_and_fused());
  expect(throws<troupe::task_error>([&] { failing.execute(1).get(); }));
  expect(troupe::compile(folded_and_fused(), {.disable = {"fuse"}}).execute(4).get() == 9);
}

void read_batches(const words& plan_and_position) {
  const std::string position = plan_and_position.size() > 1 ? plan_and_position[1] : "";
  const troupe::data::batch_stream batches =
      batches_of(plan_and_position.at(0), {.batch_size = 5, .shuffle_buffer = 4, .from = position});
  int read = 0;
  for (const troupe::data::batch& rows : batches) {
    if (!position.empty()) {
      for (const int id : troupe::data::rows_of<int>(rows)) std::cout << id << ' ';
      std::cout << '\n';
    } else if (++read == 3) {
      std::cout << batches.position() << '\n';
      break;
    }
  }
}

void leave_a_will(const words&) {
  const auto lasting =
      troupe::actor<model>({.name = "lasting", .detached = true, .max_restarts = -1}).remote(1);
  std::cout << lasting.method<&model::forward>().remote(1).get() << std::endl;
  troupe::task<linger>().remote().get();
}

void hold_everything(const words& graph_folder) {
  leave_history({});
  troupe::graph::serve("held", graph_folder.at(0));
  troupe::graph::find("held").neighbors({0});
  const auto stored = troupe::task<large>().remote();
  stored.get();
  const auto named = troupe::actor<model>({.name = "held"}).remote(1);
  named.method<&model::forward>().remote(1).get();
  const troupe::application app = troupe::serve(folded_and_fused(), {.route = "/sum", .name = "held"});
  std::cout << app.url() << std::endl;
  troupe::task<linger>().remote().get();
}
