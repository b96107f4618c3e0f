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

}  // namespace

void leave_history(const words&) {
  const troupe::trace_span span{"the whole job"};
  std::cout << folded_and_fused().execute(4).get() << std::endl;
  std::cerr << shuffled_ids().take(48).rows() << " rows" << std::endl;
  expect(throws<troupe::task_error>([] { troupe::task<refuse>().remote(7).get(); }));
}

void read_batches(const words& position) {
  const troupe::data::batch_stream batches = shuffled_ids().iter_batches(
      {.batch_size = 5, .shuffle_buffer = 4, .from = position.empty() ? "" : position[0]});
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

void hold_everything(const words& graph_folder) {
  leave_history({});
  troupe::graph::serve("held", graph_folder.at(0));
  const auto stored = troupe::task<large>().remote();
  stored.get();
  const auto named = troupe::actor<model>({.name = "held"}).remote(1);
  named.method<&model::forward>().remote(1).get();
  const troupe::application app = troupe::serve(folded_and_fused(), {.route = "/sum", .name = "held"});
  std::cout << app.url() << std::endl;
  troupe::task<linger>().remote().get();
}
