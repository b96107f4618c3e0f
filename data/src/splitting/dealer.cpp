#include "splitting/dealer.hpp"

#include <algorithm>

#include "troupe/detail/random.hpp"

namespace troupe::detail::datasets {
namespace {

/// A shard may be read only after the others, or never, so they cannot wait for it for ever.
constexpr std::chrono::seconds laggard_patience{10};
/// Keeps the hands of tiny blocks from piling up without bound.
constexpr std::int64_t hand_overhead_bytes = 1024;

std::int64_t bytes_in(const hand& held) {
  std::int64_t total = hand_overhead_bytes;
  for (const dealt_rows& each : held) total += each.bytes;
  return total;
}

hand take_rows(std::deque<dealt_rows>& undealt, std::int64_t count) {
  hand taken;
  while (count > 0) {
    dealt_rows& first = undealt.front();
    const std::int64_t rows = std::min(count, first.rows.size());
    const std::int64_t bytes = first.bytes / first.rows.size() * rows;
    taken.push_back({first.content, {first.rows.first, first.rows.first + rows}, bytes});
    first.rows.first += rows;
    first.bytes -= bytes;
    count -= rows;
    if (first.rows.size() == 0) undealt.pop_front();
  }
  return taken;
}

}  // namespace

dealer::dealer(plan built, int shards, bool is_equal)
    : plan_{std::move(built)},
      shards_{shards},
      is_equal_{is_equal},
      readings_begun_(shards),
      shuffles_(shards, -1),
      has_ended_(shards, true) {}

ticket dealer::begin(int shard, std::optional<std::uint64_t> saved_seed) {
  const std::scoped_lock lock{mutex_};
  const std::int64_t number = readings_begun_.at(shard)++;
  // A look at one shard's first rows must not put it out of step with the others.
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

std::shared_ptr<dealer::shared_run> dealer::run_for(ticket reading, int shard) {
  if (const auto found = runs_.find(reading); found != runs_.end()) return found->second;
  const auto made = std::make_shared<shared_run>(plan_, reading.second, shards_);
  for (int other = 0; other < shards_; ++other)
    made->is_absent[other] = other != shard && readings_begun_[other] > reading.first;
  return runs_[reading] = made;
}

std::int64_t dealer::shared_run::first_wanted() const {
  std::int64_t first = INT64_MAX;
  for (std::size_t shard = 0; shard < first_epochs.size(); ++shard) {
    if (!is_absent[shard]) first = std::min(first, first_epochs[shard]);
  }
  return first;
}

hand dealer::seat::take() {
  hand first = std::move(hands.front());
  hands.pop_front();
  bytes -= bytes_in(first);

  return first;
}

std::optional<hand> dealer::next(ticket reading, int shard, std::int64_t epoch, std::int64_t number) {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<shared_run> shared = run_for(reading, shard);
  drop_before(*shared, shard, epoch);
  const auto patience_end = std::chrono::steady_clock::now() + laggard_patience;
  while (shared->first_epochs[shard] <= epoch) {
    shared->is_absent[shard] = false;
    std::shared_ptr<deal>& slot = shared->deals[epoch];
    if (!slot) slot = std::make_shared<deal>(deal{.seats = std::vector<seat>(shards_)});
    const std::shared_ptr<deal> current = slot;
    seat& own = current->seats[shard];
    own.wanted = number;
    while (!own.hands.empty() && own.first_held() < number) own.take();

    const bool is_lost = own.first_held() > number;
    if (!is_lost && !own.hands.empty()) {
      changed_.notify_all();
      return own.take();
    }
    if (!is_lost && current->is_over) {
      has_ended_[shard] = true;
      break;
    }
    if (shared->failure) std::rethrow_exception(shared->failure);
    if (shared->is_dealing) {
      changed_.wait(lock);
    } else if (is_lost) {
      deal_anew(*shared);
    } else if (!wait_for_laggards(lock, *shared, *current, patience_end)) {
      deal_round(lock, *shared, *current, epoch);
    }
  }
  return std::nullopt;
}

void dealer::deal_anew(shared_run& shared) {
  for (const auto& [epoch, open] : shared.deals) {
    open->blocks.reset();
    open->undealt.clear();
    open->is_over = false;
    for (seat& each : open->seats) each = {.wanted = each.wanted};
  }
  shared.running.forget_cache();
}

bool dealer::wait_for_laggards(std::unique_lock<std::mutex>& lock, shared_run& shared, deal& epoch,
                               std::chrono::steady_clock::time_point until) {
  const auto lags = [&](const seat& each) {
    return each.hands.size() > 1 && each.bytes > shared.running.budget_share() / shards_;
  };
  const auto laggard = std::ranges::find_if(epoch.seats, lags);
  if (laggard == epoch.seats.end()) return false;
  const status_note note{[shard = laggard - epoch.seats.begin()] {
    return "the reader of shard " + std::to_string(shard) +
           " is not taking its blocks, which holds up the other shards";
  }};
  if (changed_.wait_until(lock, until) != std::cv_status::timeout) return true;
  for (int shard = 0; shard < shards_; ++shard) {
    if (!lags(epoch.seats[shard])) continue;
    shared.is_absent[shard] = true;
    for (const auto& [number, open] : shared.deals) {
      while (!open->seats[shard].hands.empty()) open->seats[shard].take();
    }
  }
  return true;
}

void dealer::deal_round(std::unique_lock<std::mutex>& lock, shared_run& shared, deal& current,
                        std::int64_t epoch) {
  shared.is_dealing = true;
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
      current.undealt.push_back({each->next->results.front(), {0, *each->next->rows}, *each->next->bytes});
      ++blocks;
    }
  } catch (const object_lost_error&) {
    loss = std::current_exception();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  shared.is_dealing = false;
  shared.failure = failure;
  changed_.notify_all();
  if (loss) {
    deal_anew(shared);
    std::rethrow_exception(loss);  // The shard counts its attempts.
  }
  if (failure) return;

  current.is_over = is_last;
  std::int64_t rows = 0;
  for (const dealt_rows& each : current.undealt) rows += each.rows.size();
  if (is_equal_ || !is_last) rows -= rows % shards_;
  for (int shard = 0; shard < shards_; ++shard) {
    hand dealt = take_rows(current.undealt, even_share(rows, shards_, shard).size());
    seat& place = current.seats[shard];
    if (dealt.empty() || place.dealt++ < place.wanted || shared.first_epochs[shard] > epoch ||
        shared.is_absent[shard])
      continue;
    place.bytes += bytes_in(dealt);
    place.hands.push_back(std::move(dealt));
  }
}

void dealer::leave_before(ticket reading, int shard, std::int64_t epoch) {
  const std::scoped_lock lock{mutex_};
  const auto found = runs_.find(reading);
  if (found == runs_.end()) return;
  drop_before(*found->second, shard, epoch);
  if (found->second->first_wanted() == INT64_MAX) runs_.erase(found);
}

void dealer::drop_before(shared_run& shared, int shard, std::int64_t epoch) {
  if (epoch <= shared.first_epochs[shard]) return;
  shared.first_epochs[shard] = epoch;
  for (auto each = shared.deals.begin(); each != shared.deals.end() && each->first < epoch; ++each)
    each->second->seats[shard] = {};
  shared.deals.erase(shared.deals.begin(), shared.deals.lower_bound(shared.first_wanted()));
  changed_.notify_all();
}

}  // namespace troupe::detail::datasets
