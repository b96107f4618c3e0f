#pragma once

#include <functional>
#include <list>

#include "client/server_table.hpp"

namespace troupe::graph::internal {

/// One call that any of a shard's servers may answer. It goes to the next when one dies or is slow to answer.
/// Everything throws `timeout_error` or `actor_died_error`, which name the shard, or `outdated`.
class replicated_call {
public:
  using sender = std::function<detail::object(const handle<shard_server>&)>;

  /// With the number of shards as the `shard`, it is for any server.
  replicated_call(local_view& view, server_table& servers, std::size_t shard, sender send);
  replicated_call(replicated_call&&) = delete;
  ~replicated_call();

  /// Looks after `all` the calls meanwhile, so that their transfers and failovers overlap.
  detail::value await(std::list<replicated_call>& all);

private:
  using clock = local_view::clock;

  struct attempt {
    std::size_t place;  ///< Among the shard's servers.
    detail::object result;
  };

  /// Notes an answer that has arrived, or tries the next server after a death or a slow reply.
  void advance();
  /// Returns false if no other server can be reached.
  bool send_to_spare();
  /// Returns nothing if the answer, or its server, is lost.
  std::optional<detail::value> take(std::size_t index);
  std::chrono::nanoseconds time_left() const { return std::max(deadline_ - clock::now(), {}); }
  std::string name() const;
  [[noreturn]] void time_out() const;

  local_view& view_;
  server_table& servers_;
  std::size_t shard_;
  local_view::replica_set& replicas_ = view_.replicas[shard_];
  sender send_;
  clock::time_point deadline_ = clock::now() + std::chrono::milliseconds{view_.known.timeout_ms};
  clock::time_point next_try_{};
  std::size_t next_place_ = replicas_.first;
  std::vector<attempt> attempts_;
  std::optional<std::size_t> arrived_;
  std::size_t deaths_ = 0;
  std::string last_loss_;
};

std::string shard_name(const shard_layout& layout, std::size_t shard);

}  // namespace troupe::graph::internal
