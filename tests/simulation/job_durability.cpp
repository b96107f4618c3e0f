// The random job's durable actors and loops of continuations, which no fault may make fail.

#include "actors/messages/actors.hpp"
#include "core/calls/graph_codec.hpp"
#include "job.hpp"
#include "job_functions.hpp"

namespace troupe::simulation {

// Each call appends its own number to the actor's state, and returns all of that.
script<> random_job::use_durable_actor(process& program) {
  const endpoint manager = program.local(supervisor_port);
  const object actor = program.objects().create_managed(manager);
  program.objects().send(
      manager, actor_wanted{actor->id, program.job(), 0, {.max_restarts = -1, .durable = durable_spec{}}});

  std::vector<std::uint64_t> appended;
  for (std::uint64_t rounds = 1 + world_.below(6); rounds > 0; --rounds) {
    std::vector<std::pair<object, std::vector<std::uint64_t>>> calls(1 + world_.below(6));
    for (auto& [result, expected] : calls) {
      appended.push_back(world_.below(UINT64_MAX));
      expected = appended;
      result = program.submit(
          nullptr, {.function = append_id, .arguments = {{pack(appended.back())}}, .actor = actor});
      if (world_.one_in(3)) co_await program.sleep(world_.about(300us));
    }
    for (const auto& [result, expected] : calls) {
      const value got = co_await program.get(nullptr, result);
      require(decode<std::vector<std::uint64_t>>(got) == expected,
              "no call on a durable actor is lost or repeated");
      ++seen_["durable calls"];
    }
  }
  co_return {};
}

script<value> random_job::append(process& worker, served_call& call) {
  co_await worker.sleep(world_.about(200us));
  auto state = decode<std::vector<std::uint64_t>>(worker.durable_state);
  state.push_back(decode<std::uint64_t>(call.arguments.front()));
  co_return worker.durable_state = pack(state);
}

script<> random_job::run_loop(process& program) {
  const order wanted{
      .seed = world_.below(UINT64_MAX), .nesting = static_cast<int>(world_.below(6)), .has_retries = true};
  promise promised{.number = wanted.seed, .may_be_cancelled = world_.one_in(6)};
  for (int turn = 0; turn < wanted.nesting; ++turn) promised.number = mix_bits(wanted.seed + promised.number);
  promised.result = program.submit(
      nullptr,
      {.function = turn_id, .arguments = {{pack(wanted)}, {pack(product{wanted.seed})}}, .tries = {retries}});
  if (promised.may_be_cancelled) {
    co_await program.sleep(world_.about(2ms));
    program.calls().cancel(promised.result);
  }
  co_await check(program, nullptr, promised);
  co_return {};
}

// Each turn but the last returns a graph of a step that mixes, and the next turn.
script<value> random_job::take_turn(process& worker, served_call& call) {
  co_await worker.sleep(world_.about(200us));
  auto given = decode<order>(call.arguments.front());
  if (given.nesting-- == 0) co_return call.arguments.back();
  ++seen_["continuations"];
  returned_graph graph{.output = 1};
  graph.steps.push_back({{.function = mix_id,
                          .arguments = {{pack(given)}, {call.arguments.back()}},
                          .needs = {.spread = true},
                          .tries = {retries}}});
  graph.steps.push_back(
      {{.function = turn_id, .arguments = {{pack(given)}, {}}, .tries = {retries}}, {{1, 0}}});
  worker.has_returned_graph = true;
  co_return encode_graph(graph);
}

}  // namespace troupe::simulation
