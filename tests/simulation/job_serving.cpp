// The random job's compiled DAGs, deployments and applications.

#include "core/calls/plan_calls.hpp"
#include "job.hpp"
#include "job_functions.hpp"

namespace troupe::simulation {

/// Takes a seed, and products to add to it.
script<value> random_job::mix(process& worker, served_call& call) {
  const auto given = decode<order>(call.arguments.front());
  std::uint64_t sum = given.seed;
  for (const value& input : std::span{call.arguments}.subspan(1)) sum += decode<product>(input).number;
  co_await worker.sleep(world_.about(200us));
  require(given.has_retries || methods_run_.insert(mix_bits(sum)).second,
          "a step or a replica's call runs at most once");
  co_return pack(product{mix_bits(sum)});
}

script<> random_job::use_compiled_dag(process& program) {
  const bool is_retried = world_.one_in(2);
  const auto start_host = [&] { return start_actor(program, world_.one_in(2), is_retried); };
  const std::array actors{start_host(), start_host()};
  execution_plan chain{.inputs = 1};
  std::vector<std::uint64_t> seeds(1 + world_.below(3));
  for (std::uint32_t slot = 0; std::uint64_t & seed : seeds) {
    seed = world_.below(UINT64_MAX);
    chain.steps.push_back({{.function = mix_id,
                            .arguments = {{pack(order{.seed = seed, .has_retries = is_retried})}, {}},
                            .actor = actors[slot % 2],
                            .tries = {is_retried ? retries : 0}},
                           {{1, slot}},
                           "mix"});
    chain.outputs = {++slot};
  }
  const std::vector names(seeds.size(), std::vector<std::string>{"mix"});
  const std::uint64_t number =
      program.compiled_dags().add({chain, names, 8, {program.self(), program.job()}, {}});
  for (int round = 0; round < 2; ++round) {
    std::vector<promise> results(1 + world_.below(4));
    for (promise& each : results) {
      each = {.number = world_.below(UINT64_MAX), .is_from_actor = !is_retried};
      each.result = program.compiled_dags().at(number).run({{pack(product{each.number})}}).outputs.front();
      for (const std::uint64_t seed : seeds) each.number = mix_bits(seed + each.number);
      ++seen_["compiled executions"];
    }
    for (const promise& each : results) co_await check(program, nullptr, each);
  }
  program.compiled_dags().close(number);
  co_return {};
}

script<object> random_job::start_deployment(process& program) {
  const endpoint controller = program.local(controller_port);
  object made = program.objects().create_managed(controller);
  actor_spec spec{.label = "mixer"};
  spec.deployment = {{.replicas = static_cast<int>(1 + world_.below(3)),
                      .max_ongoing = static_cast<int>(1 + world_.below(2))}};
  const deployment_wanted wanted{{}, {made->id, program.job(), 0, spec}};
  const object reply = program.request(controller, wanted);
  co_await program.get(nullptr, reply);
  co_return made;
}

script<> random_job::use_deployment(process& program) {
  const object deployment = co_await start_deployment(program);
  std::vector<promise> results(2 + world_.below(8));
  for (promise& each : results) {
    const std::uint64_t seed = world_.below(UINT64_MAX);
    each = {program.submit(nullptr,
                           {.function = mix_id, .arguments = {{pack(order{seed})}}, .actor = deployment}),
            mix_bits(seed), false, true};
    ++seen_["deployment calls"];
    if (world_.one_in(3)) co_await program.sleep(world_.about(2ms));
    if (!world_.one_in(4)) continue;
    const deployment_scaled scaled{{}, deployment->id, {.replicas = static_cast<int>(1 + world_.below(3))}};
    program.request(program.local(controller_port), scaled);
  }
  for (const promise& each : results) co_await check(program, nullptr, each);
  co_return {};
}

script<> random_job::use_application(process& program) {
  const endpoint manager = program.local(applications_port);
  const std::string name = "application " + std::to_string(++names_taken_);
  const bool every_node = world_.one_in(2);
  std::vector<object> versions;
  for (std::uint64_t left = 1 + world_.below(3); left > 0; --left) {
    const object deployment = co_await start_deployment(program);
    route_spec route{
        {"/"}, {1, {{{.function = mix_id, .arguments = {{}}, .actor = deployment}, {{0, 0}}, "mix"}}, {1}}};
    versions.push_back(program.objects().create_managed(manager));
    const version_offered offer{.spec = {name, 0, program.job(), {}, {route}},
                                .deployments = {{"mixer", deployment}},
                                .listening = {.every_node = every_node},
                                .ingress = ingress_id,
                                .reference = versions.back()->id,
                                .start_timeout = 60s};
    const object reply = program.request(manager, offer);
    int number = 0;
    try {
      number = decode<served_version>(co_await program.get(nullptr, reply)).number;
    } catch (const error& thrown) {
      if (faults_.worker_crashes + faults_.lost_nodes == 0)
        throw violation{std::string{"an update failed: "} + thrown.what()};
      ++seen_["updates refused"];
      continue;
    }
    ++seen_["versions served"];
    std::shared_ptr<const version_spec> served;
    for (const auto& each : cluster_->nodes()) {
      for (const process* worker : each->processes()) {
        const auto found = served_.find(worker->self());
        if (found == served_.end() || found->second->application != name ||
            !cluster_->is_linked(each->id(), manager.node))
          continue;
        served = found->second;
        require(served->number == number, "every ingress serves a version once its update is answered");
      }
    }
    require(served || faults_.worker_crashes + faults_.lost_nodes > 0, "an ingress serves the application");
  }
  const object ended = program.request(manager, end_awaited{{}, name, true});
  const std::function<bool()> has_ended = [&] { return ended->is_resolved(); };
  co_await program.until(has_ended);
  co_return {};
}

/// Stands in for the HTTP server. It sends one request through each version that it is given.
script<value> random_job::be_ingress(process& worker, served_call& call) {
  const endpoint manager = decode<ingress_orders>(call.arguments.front()).manager;
  std::deque<routes_published> published;
  bool is_closed = false;
  worker.subscriber = [&](const frame& in, const std::vector<object>& objects) {
    is_closed = is_closed || in.kind == kind_of<ingress_closed>;
    if (in.kind == kind_of<routes_published>) published.push_back(unpack<routes_published>(in, objects));
    return in.kind == kind_of<routes_published>;
  };
  worker.send(manager, ingress_reported{80});
  const std::function<bool()> has_news = [&] { return is_closed || !published.empty(); };
  for (;;) {
    co_await worker.until(has_news);
    if (published.empty()) break;
    const routes_published latest = std::move(published.front());
    published.pop_front();
    if (latest.spec.routes.empty()) continue;
    served_[worker.self()] =
        std::make_shared<version_spec>(version_spec{latest.spec.application, latest.spec.number});
    worker.send(manager,
                ingress_reported{80, latest.generation, {{latest.application, {latest.generation}}}});

    const std::uint64_t seed = world_.below(UINT64_MAX);
    const auto unchanged = [](std::size_t, detail::call&) { return std::unique_ptr<item_slots>{}; };
    const plan_calls request =
        submit_plan(worker.calls(), latest.spec.routes.front().steps, {{pack(order{seed})}},
                    {worker.self(), latest.spec.job}, unchanged);
    const promise expected{request.outputs.front(), mix_bits(seed), false, true};
    co_await check(worker, &call, expected);
    ++seen_["requests"];
  }
  worker.subscriber = {};
  co_return value{};
}

}  // namespace troupe::simulation
