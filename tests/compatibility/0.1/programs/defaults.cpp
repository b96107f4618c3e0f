#include "parts.hpp"

void use_defaults(const words&) {
  const troupe::task_options task;
  expect(task.max_retries == 3 && task.cpus == 1 && !task.pure && !task.retry_exceptions && !task.deadline &&
         task.stream_buffer == 16);
  const troupe::actor_options actor;
  expect(actor.max_restarts == 0 && actor.max_concurrency == 1 && actor.cpus == 0 && !actor.detached &&
         !actor.shared);
  expect(troupe::method_options{}.max_retries == 0 &&
         troupe::group_options{}.strategy == troupe::placement::pack);
  const troupe::deployment_options replicas;
  expect(replicas.replicas == 1 && replicas.cpus == 0 && replicas.max_ongoing == 1 &&
         replicas.max_queued == 100'000);
  expect(replicas.max_batch == 32 && replicas.batch_wait == 0s && replicas.min_replicas == 1 &&
         replicas.max_replicas == 0);
  expect(replicas.upscale_delay == 1s && replicas.downscale_delay == 30s && replicas.health_period == 10s &&
         replicas.health_timeout == 30s && replicas.drain_timeout == 60s);
  const troupe::serve_options http;
  expect(http.route == "/" && !http.detached && http.timeout == 60s && http.max_body_bytes == 16 << 20 &&
         http.start_timeout == 300s);
  expect(troupe::compile_options{}.max_in_flight == 64 && troupe::drawing_options{}.depth == 1);

  namespace data = troupe::data;
  expect(data::map_options{}.actors == 2 && !data::batch_options{}.batch_size &&
         data::csv_options{}.block_bytes == 16 << 20);
  expect(data::csv_output_options{}.guard_formulas && data::npy_options{}.column == "data");

  namespace graph = troupe::graph;
  using graph::sampling;
  const graph::load_options load;
  expect(load.shards == 0 && load.timeout == 60s && load.replicas == 1 && load.direct && !load.ship);
  const graph::neighbor_options near;
  expect(near.count == 10 && near.strategy == sampling::weighted && near.default_node == -1 &&
         near.alpha == 0.5 && near.eps == 0.0001);
  expect(graph::sample_options{}.strategy == sampling::weighted &&
         graph::negative_options{}.strategy == sampling::uniform);
  expect(graph::subgraph_options{}.strategy == sampling::without_replacement &&
         graph::walk_options{}.p == 1 && graph::walk_options{}.q == 1);
}
