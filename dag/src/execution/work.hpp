#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "troupe/detail/actor.hpp"

namespace troupe::detail::dag {

/// An actor or deployment that starts once in each session, however many graphs reach it.
class lazy_actor {
public:
  explicit lazy_actor(actor_spec spec) : spec_{std::move(spec)} {}

  int replicas() const { return spec_.replicas; }

  /// Asks for the constructor's arguments only if the actor has yet to start.
  object started(function_ref<std::vector<argument>()> arguments);

private:
  const actor_spec spec_;
  std::mutex mutex_;
  std::uint64_t session_ = 0;
  object actor_;
};

/// What it takes to run a vertex of a DAG. Its payload is a `std::shared_ptr<const work>`.
struct work {
  /// Of an actor or a deployment, the call of its constructor. The vertex's edges replace some arguments.
  call what{};
  bool pure = false;
  /// Of an actor, a deployment or a deployed function.
  std::shared_ptr<lazy_actor> own_actor{};
};

}  // namespace troupe::detail::dag
