// The workers' side of the random job.

#include "job_functions.hpp"

#include "job.hpp"

namespace troupe::simulation {

/// Checks, from outside the scheduler, that no more runs than was reserved.
class random_job::running_task {
public:
  running_task(const random_job& job, node_id node, bool has_gpu)
      : all_{job.running_}, entry_{all_->emplace(node, has_gpu)} {
    const auto has_this_gpu = [&](const auto& each) { return each.first == node && each.second; };
    require(std::ranges::count_if(*all_, has_this_gpu) <= 1, "a GPU has one task at a time");
    const auto counts = [&](const auto& each) {
      return job.cluster_->is_linked(each.first, job.cluster_->head().id());
    };
    require(job.max_cpus_ == 0 || job.faults_.lost_nodes > 0 ||
                std::ranges::count_if(*all_, counts) <= job.max_cpus_,
            "a job keeps to its limit");
  }
  running_task(const running_task&) = delete;
  running_task& operator=(const running_task&) = delete;
  ~running_task() { all_->erase(entry_); }

private:
  std::shared_ptr<std::multimap<node_id, bool>> all_;
  std::multimap<node_id, bool>::iterator entry_;
};

script<value> random_job::run_call(process& worker, served_call& call) {
  if (call.header.function == ingress_id) co_return co_await be_ingress(worker, call);
  if (call.header.function == mix_id) co_return co_await mix(worker, call);
  if (call.header.function == append_id) co_return co_await append(worker, call);
  if (call.header.function == turn_id) co_return co_await take_turn(worker, call);
  if (call.header.forwarded > 0) ++seen_[call.header.actor ? "early methods" : "early tasks"];
  auto given = decode<order>(call.arguments.front());
  if (call.header.function == compute_id) co_return co_await compute(worker, call, std::move(given));
  if (call.header.function == generate_id) co_return co_await generate(worker, call, std::move(given));
  if (call.header.function == ask_peer_id) co_return co_await ask_peer(worker, call, std::move(given));
  const value result = count(worker, call, given);
  co_await worker.sleep(world_.about(100us));
  co_return result;
}

random_job::product random_job::sum_of(const order& given, const served_call& call) {
  product made{given.seed};
  for (const value& each : std::span{call.arguments}.subspan(1)) {
    const auto input = decode<product>(each);
    made.number += input.number;
    made.input_attempt = input.attempt;
  }
  return made;
}

script<value> random_job::produce(process& maker, product made, bool is_large) {
  if (!is_large) co_return pack(made);
  made.padding = padding_for(made.number, 2000 + made.number % 9000);
  value encoded = pack(made);
  co_return co_await maker.store(std::move(encoded));
}

script<value> random_job::compute(process& worker, served_call& call, order given) {
  const running_task reserved{*this, worker.self().node, given.has_gpu};
  product made = sum_of(given, call);
  made.number = mix_bits(made.number);
  made.attempt = world_.below(UINT64_MAX);
  // Some are slow enough for the waits on them to be probed, which must find nothing.
  co_await worker.sleep(world_.one_in(60) ? duration{2500ms} : world_.about(300us));

  for (std::uint64_t left = given.nesting > 0 ? world_.below(3) : 0; left > 0; --left) {
    const order wanted{world_.below(UINT64_MAX), given.nesting - 1, false, given.actor};
    promise child = world_.one_in(4)
                        ? call_actor(worker, &call, given.actor)
                        : submit_task(worker, &call, wanted, made.inner, {.spread = world_.one_in(2)});
    if (child.is_from_actor || world_.one_in(2)) {
      co_await check(worker, &call, child);
    } else {
      made.inner.push_back(std::move(child));
    }
  }
  co_return co_await produce(worker, std::move(made), given.seed % 2 == 0);
}

script<value> random_job::generate(process& worker, served_call& call, order given) {
  if (call.header.items_skipped > 0) ++seen_["streams resumed"];
  for (std::uint64_t index = 0; index < stream_length; ++index) {
    co_await worker.sleep(world_.about(300us));
    product made{given.seed + index};
    value item = co_await produce(worker, std::move(made), index % 2 == 0);
    co_await worker.yield(call, std::move(item));
  }
  co_return value{};
}

value random_job::count(process& worker, const served_call& call, const order& given) {
  require(methods_run_.insert(given.seed).second, "a method without retries runs at most once");
  std::uint64_t& latest = latest_method_[{worker.self(), call.header.actor, call.caller}];
  require(std::exchange(latest, given.seed) < given.seed, "an actor runs one caller's calls in order");
  return pack(sum_of(given, call));
}

script<value> random_job::ask_peer(process& worker, served_call& call, order given) {
  // By then the peer has surely begun its own call.
  co_await worker.sleep(30s);
  const promise answer = call_actor(worker, &call, given.actor);
  co_return co_await worker.get(&call, answer.result);
}

}  // namespace troupe::simulation
