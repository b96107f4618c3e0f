#include "deployments/replica_picker.hpp"

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr auto crowded_time = 1s;
/// Once this many replicas have returned a call, the next replica must queue it.
constexpr std::size_t returns_max = 3;
/// Short calls are pipelined, so that no replica idles for a round trip. Long calls wait for a free one.
constexpr auto short_call = 100ms;
constexpr auto work_ahead = 1ms;
constexpr std::int64_t depth_max = 256;

}  // namespace

std::vector<endpoint> replica_picker::replace(const std::vector<endpoint>& workers,
                                              const replica_limits& limits) {
  limits_ = limits;
  std::set<endpoint> listed{workers.begin(), workers.end()};
  std::erase_if(dead_, [&](endpoint worker) { return listed.erase(worker) == 0; });
  std::erase_if(replicas_, [&](const replica& each) { return listed.erase(each.worker) == 0; });
  for (const endpoint newcomer : listed) replicas_.push_back({newcomer});
  index();
  return {listed.begin(), listed.end()};
}

void replica_picker::remove(endpoint worker) {
  if (!find(worker)) return;
  std::erase_if(replicas_, [&](const replica& each) { return each.worker == worker; });
  dead_.insert(worker);
  index();
}

void replica_picker::index() {
  const auto remote =
      std::ranges::partition(replicas_, [&](const replica& each) { return each.worker.node == here_; });
  local_count_ = replicas_.size() - remote.size();
  places_.clear();
  load_ = 0;
  for (const replica& each : replicas_) {
    places_.emplace(each.worker, places_.size());
    load_ += each.load;
  }
}

replica_picker::replica* replica_picker::find(endpoint worker) {
  const auto found = places_.find(worker);
  return found == places_.end() ? nullptr : &replicas_[found->second];
}

std::uint64_t replica_picker::window(const pending_call& call) const {
  // The next batch must fill while one runs.
  if (!duration_ || *duration_ >= short_call) return limits_.capacity() * (is_batched(call.function) ? 2 : 1);
  return limits_.capacity() * std::clamp<std::int64_t>(work_ahead / std::max(*duration_, 1ns), 2, depth_max);
}

std::optional<replica_picker::choice> replica_picker::pick(const pending_call& call, endpoint freed,
                                                           deadline now) {
  if (replicas_.empty()) return std::nullopt;
  const std::uint64_t load = call.routing.load;
  const std::uint64_t load_max = window(call);
  const auto is_free = [&](const replica& each) { return each.load + load <= limits_.capacity(); };
  const auto is_ideal = [&](const replica& each) { return is_free(each) && each.crowded_until <= now; };
  const auto rank = [&](const replica& each) {
    return std::tuple{each.load + load > load_max, !is_ideal(each),
                      is_ideal(each) && each.worker.node != here_, each.load, each.crowded_until};
  };
  replica* best = find(freed);
  if (call.routing.affinity != 0) {
    // Rendezvous hashing, so that few keys move when a replica comes or goes.
    const auto preference = [&](const replica& each) {
      return std::pair{is_free(each), mix_bits(each.worker.packed() ^ mix_bits(call.routing.affinity))};
    };
    if (replica& own = *std::ranges::max_element(replicas_, {}, preference); is_free(own)) {
      own.load += load;
      load_ += load;
      return choice{own.worker, entry_terms::in_turn};
    }
  }
  const auto consider = [&](replica& each) { best = best && rank(*best) <= rank(each) ? best : &each; };
  const auto consider_two_of = [&](std::size_t count) {
    const std::size_t first = random_.below(count);
    consider(replicas_[first]);
    if (count > 1) consider(replicas_[(first + 1 + random_.below(count - 1)) % count]);
  };
  if (local_count_ > 0) consider_two_of(local_count_);
  if (local_count_ < size() && !(best && is_ideal(*best))) consider_two_of(size());
  if (!is_ideal(*best) && load_ + load <= size() * limits_.capacity())
    std::ranges::for_each(replicas_, consider);

  // A call's load may stem from limits that have changed since.
  if (best->load > 0 && best->load + load > load_max) return std::nullopt;
  const bool may_return = is_free(*best) && call.routing.times_returned < std::min(size() - 1, returns_max);
  best->load += load;
  load_ += load;
  return choice{best->worker, may_return ? entry_terms::if_room : entry_terms::in_turn};
}

void replica_picker::on_finished(endpoint worker, std::uint32_t load, std::chrono::nanoseconds duration) {
  duration_ = std::max(duration, duration_.value_or(0ns) * 3 / 4);
  relieve(worker, load, {});
}

void replica_picker::on_turned_away(endpoint worker, std::uint32_t load, deadline now) {
  relieve(worker, load, now + crowded_time);
}

void replica_picker::relieve(endpoint worker, std::uint64_t load, deadline crowded_until) {
  replica* const found = find(worker);
  if (!found) return;
  // A replica that left the list and was added again has lost the count of its earlier calls.
  load = std::min(load, found->load);
  *found = {worker, found->load - load, crowded_until};
  load_ -= load;
}

std::vector<endpoint> replica_picker::stalled(deadline now) {
  const bool is_any_free = std::ranges::any_of(
      replicas_, [&](const replica& each) { return each.load == 0 && each.crowded_until <= now; });
  std::vector<endpoint> workers;
  for (replica& each : replicas_) {
    const bool had_stalled = std::exchange(each.has_stalled, each.load > 0);
    if (had_stalled && is_any_free && each.load > 0) workers.push_back(each.worker);
  }
  return workers;
}

}  // namespace troupe::detail
