#pragma once

#include <atomic>
#include <chrono>
#include <list>

#include "client/catalog.hpp"

namespace troupe::graph::internal {

/// One query to one shard. The query goes to the next replica when a replica dies or is slow to answer.
class shard_call {
public:
  /// Sends the query to `first_replica`, which is later set to the replica that answered.
  shard_call(const catalog& graph, std::size_t shard, std::atomic<std::size_t>& first_replica, items asked,
             const query& what);
  shard_call(shard_call&&) = delete;
  ~shard_call();

  /// Waits for all calls at once, so their failovers overlap. Throws `timeout_error` or `actor_died_error`.
  static std::vector<answer> await_all(std::list<shard_call>& calls);

private:
  using clock = std::chrono::steady_clock;

  void send();
  void receive(std::size_t attempt);
  /// Takes an answer that has arrived, or tries the next replica after a death or a slow reply.
  void advance();
  bool has_spare() const { return attempts_.size() < graph_.shards[shard_].size(); }
  std::chrono::nanoseconds time_left() const { return std::max(deadline_ - clock::now(), {}); }
  std::string name() const;

  const catalog& graph_;
  std::size_t shard_;
  std::atomic<std::size_t>& first_replica_;
  items asked_;
  const query& what_;
  clock::time_point deadline_;
  clock::time_point wait_limit_end_;
  std::optional<answer> answer_;
  std::size_t next_replica_;
  std::size_t deaths_ = 0;
  std::vector<detail::object> attempts_;
  std::vector<std::size_t> replicas_asked_;
};

std::string shard_name(const std::string& folder, std::size_t shard);

}  // namespace troupe::graph::internal
