#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "troupe/detail/actor.hpp"
#include "troupe/detail/dag/graph.hpp"

namespace troupe::detail::dag {

/// An actor or deployment that starts once in each session, however many graphs reach it.
class lazy_actor {
public:
  explicit lazy_actor(actor_spec spec) : spec_{std::move(spec)} {}

  const actor_spec& spec() const { return spec_; }

  /// Asks for the constructor's arguments only if the actor has yet to start.
  object started(function_ref<std::vector<argument>()> arguments, const std::string& application);

private:
  const actor_spec spec_;
  std::mutex mutex_;
  std::uint64_t session_ = 0;
  object actor_;
};

/// The result of a folded call, for all the graphs that reach it.
struct cached_result {
  std::uint64_t session = 0;
  object result{};
};

/// What is needed to run a vertex of a DAG. The vertex's payload is a `std::shared_ptr<const work>`.
struct work {
  /// The call, or for an actor or a deployment the constructor call. The vertex's edges replace some
  /// arguments. A bound constant stores its value as the only argument.
  call what{};
  std::vector<std::string> labels{};  ///< A label for each argument that drawings show.
  bool pure = false;
  bool has_heavy_result = false;
  /// Set for an actor, a deployment, a deployed function or a compiled task.
  std::shared_ptr<lazy_actor> own_actor{};
  std::shared_ptr<cached_result> folded{};  ///< Set for a pure task.

  /// For a folded constant: all the folded calls, and the call that gives this constant's value.
  std::shared_ptr<const graph> folded_calls{};
  vertex_index folded_call = 0;

  std::string follows{};  ///< The name of a later call, on whose node this task should run.
  /// For each of the last arguments, the position of the container that it is an item of. These ascend.
  std::vector<std::uint32_t> gathered_into{};
  bool is_from_cache = false;  ///< A constant that is a cached step's result.

  std::size_t first_gathered() const { return what.arguments.size() - gathered_into.size(); }
};

/// `flat` must not be an input, an item or an outputs vertex.
const work& work_of(const vertex& flat);
void set_work(vertex& flat, work job);

inline bool is_cached(const work& job) {
  return !job.what.cache.empty();
}

inline bool is_cached(const vertex& flat) {
  return flat.kind == vertex_kind::task && is_cached(work_of(flat));
}

inline bool is_pure(const vertex& flat) {
  return flat.kind == vertex_kind::task && work_of(flat).pure;
}

}  // namespace troupe::detail::dag
