#include "blocks/map_pool.hpp"

#include <algorithm>

#include "base/fork.hpp"
#include "troupe/detail/job.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail::datasets {
namespace {

constexpr std::chrono::seconds idle_time_max{2};
constexpr std::chrono::seconds finalising_time_max{60};

value destroy_instance(const invocation& call) {
  call.instance.reset();
  return encode(std::monostate{});
}

const function_id destroy_instance_id = register_function("troupe::data::finalise", &destroy_instance);

}  // namespace

map_pool::map_pool(actor_spec spec, int least, int most, std::function<bool(int)> reserve)
    : spec_{std::move(spec)},
      least_(least),
      most_(most),
      reserve_{std::move(reserve)},
      session_{session_id()} {}

map_pool::~map_pool() {
  try {
    if (is_forked() || session_id() != session_) return;
    for (member& each : members_) finalise(each);
    if (!finalisers_.empty()) wait_for(finalisers_, finalisers_.size(), finalising_time_max);
  } catch (...) {
    // The job has ended, or the wait was interrupted. The actors end either way.
  }
}

std::size_t map_pool::member::load() {
  while (!calls.empty() && (has_value(calls.front()) || has_failed(calls.front()))) calls.pop_front();
  return calls.size();
}

void map_pool::finalise(member& leaving) {
  // A block that was cancelled may still be running.
  const bool is_idle = leaving.was_used && std::ranges::all_of(leaving.calls, has_value);
  object done = submit_shared({.function = destroy_instance_id,
                               .actor = leaving.actor,
                               .reports_unread = false,
                               .title = interned_text{"finalise"}});
  std::erase_if(finalisers_, has_value);
  if (is_idle) finalisers_.push_back(std::move(done));
}

void map_pool::retire_idle() {
  for (member& each : members_)
    each.idle_since = each.load() > 0 ? std::nullopt : std::optional{each.idle_since.value_or(clock::now())};
  while (members_.size() > least_ && members_.back().idle_since &&
         clock::now() - *members_.back().idle_since > idle_time_max) {
    finalise(members_.back());
    members_.pop_back();
    reserve_(-1);
  }
}

map_pool::member& map_pool::least_loaded() {
  retire_idle();
  member& best =
      *std::ranges::min_element(members_, {}, [](const member& each) { return each.calls.size(); });
  return !best.calls.empty() && members_.size() < most_ && reserve_(1)
             ? members_.emplace_back(member{start_actor(spec_)})
             : best;
}

void map_pool::run(std::int64_t position, function_ref<object(const object&)> submit) {
  while (members_.size() < least_) members_.push_back({start_actor(spec_)});
  // In a pool of fixed size, an actor's blocks do not depend on timing.
  member& chosen = least_ == most_ ? members_[position % members_.size()] : least_loaded();
  chosen.load();
  chosen.calls.push_back(submit(chosen.actor));
  chosen.idle_since.reset();
  chosen.was_used = true;
}

}  // namespace troupe::detail::datasets
