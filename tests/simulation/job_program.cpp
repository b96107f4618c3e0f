// The caller's side of the random job.

#include "actors/messages/actors.hpp"
#include "job.hpp"
#include "job_functions.hpp"

namespace troupe::simulation {

random_job::random_job(world& time, const faults& coming, counts& seen)
    : world_{time},
      faults_{coming},
      seen_{seen},
      max_cpus_{time.one_in(6) ? 2.0 : 0},
      running_{std::make_shared<std::multimap<node_id, bool>>()} {}

script<> random_job::run_program(process& program, const cluster& nodes) {
  cluster_ = &nodes;
  std::vector<promise> results;
  const object actor = start_actor(program, world_.one_in(2));
  // Most faults come early.
  if (world_.one_in(6)) co_await use_durable_actor(program);
  if (world_.one_in(10)) co_await run_loop(program);
  if (world_.one_in(8)) co_await use_application(program);
  if (world_.one_in(8)) co_await use_compiled_dag(program);
  if (world_.one_in(6)) co_await use_group(program);
  if (!nodes.database().empty()) co_await submit_program(program);
  for (std::uint64_t rounds = 1 + world_.below(3); rounds > 0; --rounds) {
    co_await submit_tasks(program, results, actor);
    if (world_.one_in(3)) co_await read_stream(program);
    if (world_.one_in(4)) co_await use_group(program);
    if (world_.one_in(10)) co_await make_deadlock(program);
    if (world_.one_in(6)) co_await use_compiled_dag(program);
    if (world_.one_in(6)) co_await use_deployment(program);
    if (world_.one_in(8)) co_await use_application(program);
    if (!nodes.database().empty()) co_await submit_program(program);
  }
  for (const promise& each : results) co_await check(program, nullptr, each);
  co_return {};
}

script<> random_job::submit_tasks(process& program, std::vector<promise>& results, object actor) {
  for (std::uint64_t left = 2 + world_.below(6); left > 0; --left) {
    std::vector<promise> inputs(results.empty() ? 0 : world_.below(3));
    for (promise& each : inputs) each = results[world_.below(results.size())];
    // A task that has lent out its CPU takes it back unasked, so a limit can be checked only without nesting.
    const order wanted{world_.below(UINT64_MAX), max_cpus_ > 0 ? 0 : static_cast<int>(world_.below(3)),
                       world_.one_in(6), actor};
    demand needs{.spread = world_.one_in(2)};
    if (wanted.has_gpu) needs.resources[gpu_resource] = 1;
    results.push_back(world_.one_in(5) ? call_actor(program, nullptr, actor, inputs)
                                       : submit_task(program, nullptr, wanted, inputs, needs));

    // Links of a chain are sent ahead.
    for (std::uint64_t links = world_.one_in(4) ? world_.below(6) : 0; links > 0; --links)
      results.push_back(submit_task(program, nullptr, {world_.below(UINT64_MAX)}, {results.back()}, {}));

    if (max_cpus_ == 0 && world_.one_in(3)) co_await run_pipelines(program, actor);
    if (world_.one_in(3)) co_await program.sleep(world_.about(2ms));
    if (world_.one_in(12)) {
      results.back().may_be_cancelled = true;
      program.calls().cancel(results.back().result);
    }
    if (world_.one_in(4))
      results.erase(results.begin() + static_cast<std::ptrdiff_t>(world_.below(results.size())));
  }
  co_return {};
}

// Once the workers are known to be far, small results are forwarded. An odd seed makes one.
script<> random_job::run_pipelines(process& program, object actor) {
  const auto task = [&](const std::vector<promise>& inputs, double cpus) {
    return submit_task(program, nullptr, {world_.below(UINT64_MAX) | 1}, inputs, {.cpus = cpus});
  };
  // An actor's call is sent early only behind one that cannot be retried.
  const object source = world_.one_in(2) ? start_actor(program, false) : nullptr;
  for (std::uint64_t left = world_.below(8); left > 0; --left) {
    const promise first = source ? call_actor(program, nullptr, source) : task({}, 0.25);
    const promise second =
        world_.one_in(2) ? call_actor(program, nullptr, actor, {first}) : task({first}, 0.125);
    promise last = task({second}, 0.5);
    last.may_be_cancelled = world_.one_in(12);
    if (last.may_be_cancelled) program.calls().cancel(world_.one_in(2) ? first.result : second.result);
    co_await check(program, nullptr, last);
    if (!second.result->is_resolved() || second.result->result.failed) continue;
    require(first.result->is_resolved() && decode<product>(first.result->result.content).attempt ==
                                               decode<product>(second.result->result.content).input_attempt,
            "a call has run on the value that its caller sees");
  }
  co_return {};
}

random_job::promise random_job::submit_task(process& from, served_call* within, const order& wanted,
                                            const std::vector<promise>& inputs, demand needs, object group) {
  promise promised{.number = wanted.seed};
  call what{.function = compute_id,
            .arguments = {{pack(wanted)}},
            .needs = std::move(needs),
            .group = std::move(group),
            .tries = {retries}};
  for (const promise& each : inputs) {
    what.arguments.push_back({.awaited = each.result});
    promised.number += each.number;
    promised.may_be_cancelled |= each.may_be_cancelled;
    promised.is_from_actor |= each.is_from_actor;
  }
  promised.number = mix_bits(promised.number);
  promised.result = from.submit(within, std::move(what));
  return promised;
}

random_job::promise random_job::call_actor(process& from, served_call* within, const object& actor,
                                           const std::vector<promise>& inputs) {
  const order wanted{++last_method_};
  promise promised{.number = wanted.seed, .is_from_actor = true};
  call what{.function = count_id, .arguments = {{pack(wanted)}}, .actor = actor};
  for (const promise& each : inputs) {
    what.arguments.push_back({.awaited = each.result});
    promised.number += each.number;
    promised.may_be_cancelled |= each.may_be_cancelled;
  }
  promised.result = from.submit(within, std::move(what));
  return promised;
}

object random_job::start_actor(process& from, bool shared, bool always_restarts) {
  const endpoint manager = from.local(supervisor_port);
  object actor = from.objects().create_managed(manager);
  actor_wanted wanted{
      actor->id,
      from.job(),
      0,
      {.max_restarts = always_restarts ? -1 : static_cast<int>(world_.below(3)), .shared = shared}};
  // Its restart takes the head's majority, which a second loss can cost it.
  if (faults_.lost_nodes <= 1 && cluster_->nodes().size() > 3 && world_.one_in(2)) {
    wanted.name = {from.job().program, {}, wanted.spec.name = to_string(actor->id)};
    ++seen_["named actors"];
  }
  from.objects().send(manager, wanted);
  return actor;
}

script<> random_job::check(process& reader, served_call* within, promise promised) {
  product got;
  try {
    got = decode<product>(co_await reader.get(within, promised.result));
  } catch (const error& thrown) {
    if (within && within->cancelled) throw;
    excuse(thrown, promised);
    co_return {};
  }
  require(got.number == promised.number, "a result is right");
  require(got.padding == padding_for(got.number, got.padding.size()), "a large value is intact");
  ++seen_["results"];
  for (promise& each : got.inner) {
    each.may_be_cancelled |= promised.may_be_cancelled;
    co_await check(reader, within, each);
  }
  co_return {};
}

void random_job::excuse(const error& thrown, const promise& promised) {
  const auto is = [&]<class Error>(const Error*, bool allowed, const char* name) {
    return allowed && dynamic_cast<const Error*>(&thrown) && ++seen_[name] > 0;
  };
  const bool lost_nodes = faults_.lost_nodes > 0;
  const bool is_excused =
      is(static_cast<cancelled_error*>(nullptr), promised.may_be_cancelled, "cancelled") ||
      is(static_cast<actor_died_error*>(nullptr),
         promised.is_from_actor && (lost_nodes || faults_.worker_crashes > 0), "actor died") ||
      is(static_cast<object_lost_error*>(nullptr), lost_nodes, "object lost") ||
      is(static_cast<unschedulable_error*>(nullptr), lost_nodes, "unschedulable");
  if (!is_excused) throw violation{std::string{"nothing explains this error: "} + thrown.what()};
}

script<> random_job::read_stream(process& program) {
  const order wanted{world_.below(UINT64_MAX)};
  std::deque<object> items{program.objects().create(), program.objects().create()};
  const object done = program.submit(
      nullptr,
      {.function = generate_id, .arguments = {{pack(wanted)}}, .needs = {.spread = true}, .tries = {retries}},
      std::make_unique<item_slots>(item_slots{items}));
  const std::uint64_t read = world_.one_in(3) ? world_.below(stream_length) : stream_length;
  for (std::uint64_t index = 0; index < read; ++index) {
    const promise item{items.front(), wanted.seed + index};
    co_await check(program, nullptr, item);
    items.pop_front();
    program.calls().allow_items(done, {&items.emplace_back(program.objects().create()), 1});
  }
  if (read < stream_length) {
    program.calls().cancel(done);
    co_return {};
  }
  const std::function<bool()> has_ended = [&] { return items.front()->is_resolved(); };
  co_await program.until(has_ended);
  require(items.front()->result.failed, "a stream has no more items than were yielded");
  co_return {};
}

script<> random_job::make_deadlock(process& program) {
  const std::array actors{start_actor(program, world_.one_in(2)), start_actor(program, world_.one_in(2))};
  for (const object& each : actors) {
    const promise first = call_actor(program, nullptr, each);
    co_await check(program, nullptr, first);
  }
  std::vector<object> asks(2);
  for (std::size_t i = 0; i < 2; ++i) {
    asks[i] = program.submit(
        nullptr,
        {.function = ask_peer_id, .arguments = {{pack(order{.actor = actors[1 - i]})}}, .actor = actors[i]});
  }
  int deadlocks = 0;
  for (const object& each : asks) {
    try {
      co_await program.get(nullptr, each);
    } catch (const deadlock_error&) {
      ++deadlocks;
      ++seen_["deadlocks"];
    } catch (const error& thrown) {
      excuse(thrown, {.is_from_actor = true});
    }
  }
  require(deadlocks == 1 || (deadlocks == 0 && faults_.worker_crashes + faults_.lost_nodes > 0),
          "exactly one wait of a cycle throws");
  co_return {};
}

}  // namespace troupe::simulation
