#include "parts.hpp"

namespace {

struct counter {
  int bump(int by) { return value += by; }
  int read() const { return value; }
  using exported = troupe::methods<&counter::read>;

  int value;
};

std::vector<int> doubled(std::vector<int> all) {
  for (int& each : all) each *= 2;
  return all;
}

void use_deployments() {
  const troupe::handle<model> models = troupe::deployment<model>({.replicas = 2,
                                                                  .cpus = 0,
                                                                  .gpus = 0,
                                                                  .memory_bytes = 0,
                                                                  .resources = {},
                                                                  .max_ongoing = 1,
                                                                  .max_queued = 100,
                                                                  .max_batch = 8,
                                                                  .batch_wait = 1ms,
                                                                  .min_replicas = 1,
                                                                  .max_replicas = 3,
                                                                  .target_load = 2,
                                                                  .upscale_delay = 1s,
                                                                  .downscale_delay = 1min,
                                                                  .health_period = 10s,
                                                                  .health_timeout = 1min,
                                                                  .drain_timeout = 1min})
                                           .remote(1);
  expect(models.method<&model::forward>().remote(5).get() == 6);
  troupe::scale(models,
                {.replicas = 1, .max_ongoing = 2, .max_queued = 10, .min_replicas = 1, .max_replicas = 2});
  troupe::reconfigure(models, 10);
  expect(models.method<&model::forward>().remote(5).get() == 15);

  const troupe::function_handle<add> adders = troupe::deployment<add>().remote();
  expect(adders.remote(1, 2).get() == 3 && adders.with_options({.deadline = 5min}).remote(2, 2).get() == 4);
  expect(troupe::deployment<troupe::batched<doubled>>().remote().remote(4).get() == 8);
}

}  // namespace

void use_actors(const words&) {
  const troupe::handle<counter> hits = troupe::actor<counter>({.name = "hits",
                                                               .name_space = "shop",
                                                               .detached = false,
                                                               .max_restarts = 1,
                                                               .max_concurrency = 1,
                                                               .shared = false,
                                                               .cpus = 0,
                                                               .gpus = 0,
                                                               .memory_bytes = 0,
                                                               .resources = {},
                                                               .node = "",
                                                               .prefer_node = "",
                                                               .bundle = {},
                                                               .wait_for_nodes = false})
                                           .remote(10);
  expect(
      hits.method<&counter::bump>({.max_retries = 0, .deadline = 5min, .stream_buffer = 1}).remote(1).get() ==
      11);
  expect(troupe::find_actor<counter>("hits", "shop").method<&counter::bump>().remote(1).get() == 12);
  expect(troupe::find_actor("hits", "shop").method<int>("read").remote().get() == 12);
  troupe::kill(hits);
  expect(throws<troupe::actor_died_error>([&] { hits.method<&counter::bump>().remote(1).get(); }));

  auto pool = troupe::actor<model>({.shared = true}).pool(2, 100);
  const std::vector inputs{1, 2, 3};
  std::vector<int> results;
  for (const int each : pool.map<&model::forward>(inputs)) results.push_back(each);
  expect(results == std::vector{101, 102, 103});
  use_deployments();
}
