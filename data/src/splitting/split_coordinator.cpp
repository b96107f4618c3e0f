#include "splitting/split_coordinator.hpp"

#include <algorithm>

#include "troupe/detail/random.hpp"

namespace troupe::detail::datasets {
namespace {

/// Waiting for a slow shard is bounded, since it may be read only after the others, or never.
constexpr std::chrono::seconds laggard_wait_limit{10};
/// Keeps the assignments of tiny blocks from piling up without bound.
constexpr std::int64_t assignment_overhead_bytes = 1024;

std::int64_t bytes_in(const assignment& held) {
  std::int64_t total = assignment_overhead_bytes;
  for (const assigned_rows& each : held) total += each.bytes;
  return total;
}

assignment take_rows(std::deque<assigned_rows>& unassigned, std::int64_t count) {
  assignment taken;
  while (count > 0) {
    assigned_rows& first = unassigned.front();
    const std::int64_t rows = std::min(count, first.rows.size());
    const std::int64_t bytes = first.bytes / first.rows.size() * rows;
    taken.push_back({first.content, {first.rows.first, first.rows.first + rows}, bytes});
    first.rows.first += rows;
    first.bytes -= bytes;
    count -= rows;
    if (first.rows.size() == 0) unassigned.pop_front();
  }
  return taken;
}

}  // namespace

split_coordinator::split_coordinator(plan built, int shards, bool is_equal)
    : plan_{std::move(built)},
      shards_{shards},
      is_equal_{is_equal},
      readings_begun_(shards),
      shuffles_(shards, -1),
      has_ended_(shards, true) {}

ticket split_coordinator::begin(int shard, std::optional<std::uint64_t> saved_seed) {
  const std::scoped_lock lock{mutex_};
  const std::int64_t number = readings_begun_.at(shard)++;
  // Peeking at one shard's first rows must not give it a different shuffle from the others.
  const bool was_alone = shards_ > 1 && std::ranges::count_if(shuffles_, [&](std::int64_t each) {
                                          return each >= shuffles_[shard];
                                        }) == 1;
  if (has_ended_[shard] || !was_alone) ++shuffles_[shard];
  has_ended_[shard] = false;
  const ticket reading{
      number,
      saved_seed.value_or(seed_of(plan_).value_or(random_stream{fresh_seed_, shuffles_[shard]}.bits()))};
  run_for(reading, shard);
  return reading;
}

std::shared_ptr<split_coordinator::shared_run> split_coordinator::run_for(ticket reading, int shard) {
  if (const auto found = runs_.find(reading); found != runs_.end()) return found->second;
  const auto made = std::make_shared<shared_run>(plan_, reading.second, shards_);
  for (int other = 0; other < shards_; ++other)
    made->is_absent[other] = other != shard && readings_begun_[other] > reading.first;
  return runs_[reading] = made;
}

std::int64_t split_coordinator::shared_run::first_wanted() const {
  std::int64_t first = INT64_MAX;
  for (std::size_t shard = 0; shard < first_epochs.size(); ++shard) {
    if (!is_absent[shard]) first = std::min(first, first_epochs[shard]);
  }
  return first;
}

assignment split_coordinator::shard_state::take() {
  assignment first = std::move(assignments.front());
  assignments.pop_front();
  bytes -= bytes_in(first);

  return first;
}

std::optional<assignment> split_coordinator::next(ticket reading, int shard, std::int64_t epoch,
                                                  std::int64_t number) {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<shared_run> shared = run_for(reading, shard);
  drop_before(*shared, shard, epoch);
  const auto wait_limit_end = std::chrono::steady_clock::now() + laggard_wait_limit;
  while (shared->first_epochs[shard] <= epoch) {
    shared->is_absent[shard] = false;
    std::shared_ptr<epoch_split>& slot = shared->epochs[epoch];
    if (!slot) slot = std::make_shared<epoch_split>(epoch_split{.shards = std::vector<shard_state>(shards_)});
    const std::shared_ptr<epoch_split> current = slot;
    shard_state& own = current->shards[shard];
    own.wanted = number;
    while (!own.assignments.empty() && own.first_held() < number) own.take();

    const bool is_lost = own.first_held() > number;
    if (!is_lost && !own.assignments.empty()) {
      changed_.notify_all();
      return own.take();
    }
    if (!is_lost && current->is_over) {
      has_ended_[shard] = true;
      break;
    }
    if (shared->failure) std::rethrow_exception(shared->failure);
    if (shared->is_assigning) {
      changed_.wait(lock);
    } else if (is_lost) {
      reassign(*shared);
    } else if (!wait_for_laggards(lock, *shared, *current, wait_limit_end)) {
      assign_round(lock, *shared, *current, epoch);
    }
  }
  return std::nullopt;
}

void split_coordinator::reassign(shared_run& shared) {
  for (const auto& [epoch, open] : shared.epochs) {
    open->blocks.reset();
    open->unassigned.clear();
    open->is_over = false;
    for (shard_state& each : open->shards) each = {.wanted = each.wanted};
  }
  shared.running.forget_cache();
}

bool split_coordinator::wait_for_laggards(std::unique_lock<std::mutex>& lock, shared_run& shared,
                                          epoch_split& epoch, std::chrono::steady_clock::time_point until) {
  const auto lags = [&](const shard_state& each) {
    return each.assignments.size() > 1 && each.bytes > shared.running.budget_share() / shards_;
  };
  const auto laggard = std::ranges::find_if(epoch.shards, lags);
  if (laggard == epoch.shards.end()) return false;
  const status_note note{[shard = laggard - epoch.shards.begin()] {
    return "the reader of shard " + std::to_string(shard) +
           " is not taking its blocks, which holds up the other shards";
  }};
  if (changed_.wait_until(lock, until) != std::cv_status::timeout) return true;
  for (int shard = 0; shard < shards_; ++shard) {
    if (!lags(epoch.shards[shard])) continue;
    shared.is_absent[shard] = true;
    for (const auto& [number, open] : shared.epochs) {
      while (!open->shards[shard].assignments.empty()) open->shards[shard].take();
    }
  }
  return true;
}

void split_coordinator::assign_round(std::unique_lock<std::mutex>& lock, shared_run& shared,
                                     epoch_split& current, std::int64_t epoch) {
  shared.is_assigning = true;
  lock.unlock();
  bool is_last = false;
  std::exception_ptr failure;
  std::exception_ptr loss;
  try {
    if (!current.blocks) current.blocks = shared.running.open(epoch, epoch + 1);
    for (int blocks = 0; blocks < shards_ && !is_last;) {
      const std::optional<item> each = shared.running.next(*current.blocks);
      is_last = !each;
      if (!each || !each->next || each->next->rows == 0) continue;
      current.unassigned.push_back({each->next->results.front(), {0, *each->next->rows}, *each->next->bytes});
      ++blocks;
    }
  } catch (const object_lost_error&) {
    loss = std::current_exception();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  shared.is_assigning = false;
  shared.failure = failure;
  changed_.notify_all();
  if (loss) {
    reassign(shared);
    std::rethrow_exception(loss);  // The shard counts its attempts.
  }
  if (failure) return;

  current.is_over = is_last;
  std::int64_t rows = 0;
  for (const assigned_rows& each : current.unassigned) rows += each.rows.size();
  if (is_equal_ || !is_last) rows -= rows % shards_;
  for (int shard = 0; shard < shards_; ++shard) {
    assignment assigned = take_rows(current.unassigned, even_share(rows, shards_, shard).size());
    shard_state& place = current.shards[shard];
    if (assigned.empty() || place.assigned++ < place.wanted || shared.first_epochs[shard] > epoch ||
        shared.is_absent[shard])
      continue;
    place.bytes += bytes_in(assigned);
    place.assignments.push_back(std::move(assigned));
  }
}

void split_coordinator::leave_before(ticket reading, int shard, std::int64_t epoch) {
  const std::scoped_lock lock{mutex_};
  const auto found = runs_.find(reading);
  if (found == runs_.end()) return;
  drop_before(*found->second, shard, epoch);
  if (found->second->first_wanted() == INT64_MAX) runs_.erase(found);
}

void split_coordinator::drop_before(shared_run& shared, int shard, std::int64_t epoch) {
  if (epoch <= shared.first_epochs[shard]) return;
  shared.first_epochs[shard] = epoch;
  for (auto each = shared.epochs.begin(); each != shared.epochs.end() && each->first < epoch; ++each)
    each->second->shards[shard] = {};
  shared.epochs.erase(shared.epochs.begin(), shared.epochs.lower_bound(shared.first_wanted()));
  changed_.notify_all();
}

}  // namespace troupe::detail::datasets
