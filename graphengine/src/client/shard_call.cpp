#include "client/shard_call.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::graph::internal {
namespace {

/// A limit per replica, which bounds the harm of a query that itself crashes its shard.
constexpr std::size_t deaths_max = 3;
/// A replica that takes longer may be frozen, or fetching its files after a restart.
constexpr std::chrono::nanoseconds slowness = std::chrono::milliseconds{500};

}  // namespace

shard_call::shard_call(const catalog& graph, std::size_t shard, std::atomic<std::size_t>& first_replica,
                       items asked, const query& what)
    : graph_{graph},
      shard_{shard},
      first_replica_{first_replica},
      asked_{std::move(asked)},
      what_{what},
      deadline_{clock::now() + std::chrono::milliseconds{graph.timeout_ms}},
      next_replica_{first_replica} {
  send();
}

shard_call::~shard_call() {
  try {
    for (const detail::object& each : attempts_) detail::cancel_call(each);
  } catch (const error&) {
    // The job has ended, so there are no calls left to cancel.
  }
}

void shard_call::send() {
  const std::vector<replica>& replicas = graph_.shards[shard_];
  while (std::ranges::count(replicas_asked_, next_replica_ % replicas.size()) > 0) ++next_replica_;
  const std::size_t chosen = next_replica_++ % replicas.size();
  attempts_.push_back(detail::inside_of(replicas[chosen].actor.method<&shard::ask>().remote(asked_, what_)));
  replicas_asked_.push_back(chosen);
  wait_limit_end_ = has_spare() ? clock::now() + std::min(slowness, time_left() / 2) : deadline_;
}

std::vector<answer> shard_call::await_all(std::list<shard_call>& calls) {
  while (true) {
    std::vector<detail::object> awaited;
    clock::time_point until = clock::time_point::max();
    for (shard_call& each : calls) {
      if (!each.answer_) each.advance();
      if (each.answer_) continue;
      std::ranges::copy(each.attempts_, std::back_inserter(awaited));
      until = std::min(until, each.wait_limit_end_);
    }
    if (awaited.empty()) break;
    detail::wait_for(awaited, 1, std::max(until - clock::now(), {}));
  }
  std::vector<answer> all;
  for (shard_call& each : calls) all.push_back(std::move(*each.answer_));
  return all;
}

void shard_call::advance() try {
  const auto done = std::ranges::find_if(attempts_, [](const detail::object& each) {
    return detail::has_value(each) || detail::has_failed(each);
  });
  if (done != attempts_.end()) {
    receive(done - attempts_.begin());
    if (!answer_) send();
  } else if (clock::now() >= wait_limit_end_) {
    has_spare() ? send() : throw timeout_error{""};
  }
} catch (const timeout_error&) {
  throw timeout_error{fmt::format("{} did not answer within {} ms", name(), graph_.timeout_ms)};
}

void shard_call::receive(std::size_t attempt) {
  const auto take = [at = static_cast<std::ptrdiff_t>(attempt)](auto& list) {
    auto taken = std::move(list[at]);
    list.erase(list.begin() + at);
    return taken;
  };
  const std::size_t replica = take(replicas_asked_);
  std::string loss;
  try {
    answer_ = detail::decode<answer>(detail::get_value(take(attempts_), time_left()));
    first_replica_ = replica;
    return;
  } catch (const actor_died_error& death) {
    loss = death.what();
  } catch (const object_lost_error& death) {
    loss = death.what();
  }
  if (++deaths_ < deaths_max * graph_.shards[shard_].size()) return;
  throw actor_died_error{fmt::format("{} is lost: {}", name(), loss)};
}

std::string shard_call::name() const {
  return shard_name(graph_.folder, shard_);
}

std::string shard_name(const std::string& folder, std::size_t shard) {
  return fmt::format("shard {} of the graph {}", shard, folder);
}

}  // namespace troupe::graph::internal
