#include "shards/version_watch.hpp"

#include <fmt/core.h>

#include "shards/registry_entries.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::chrono::seconds check_period{1};
constexpr int doublings_max = 3;

}  // namespace

served_entry served_in(const detail::buffer& content) {
  auto entry = decoded_entry<served_entry>(content);
  if (const int known = served_entry{}.version; entry.version > known)
    throw input_error{
        fmt::format("the head's record of a served graph has version {}, and this troupe reads up to {}",
                    entry.version, known)};
  return entry;
}

version_watch::version_watch(const shard_layout& layout, std::function<void()> while_wanted,
                             std::function<void()> end)
    : name_{layout.name},
      instance_{layout.instance},
      started_by_{std::chrono::steady_clock::now() + 2 * time_to_open(layout)},
      while_wanted_{std::move(while_wanted)},
      end_{std::move(end)},
      thread_{std::bind_front(&version_watch::watch, this)} {}

version_state version_watch::known_state() {
  // A client that knows of a graph which was starting has heard that it is current.
  if (state_ <= version_state::starting) check();
  return state_;
}

bool version_watch::check() {
  const std::scoped_lock lock{asking_};
  // Each attempt starts anew, so one fixed limit would never let a large entry through a slow link.
  const std::chrono::seconds limit = check_period * (1 << doublings_);
  doublings_ = std::min(doublings_ + 1, doublings_max);
  const auto changed = read_entry(entry_home::head, served_key(name_), revision_, limit);
  doublings_ = 0;
  if (changed) {
    revision_ = changed->revision;
    const auto served = served_in(changed->content);
    state_ = served.current && served.current->layout.instance == instance_ ? version_state::current
             : served.starting && served.starting->instance == instance_    ? version_state::starting
                                                                            : version_state::replaced;
  }
  if (revision_ == 0) state_ = version_state::stopped;
  if (state_ == version_state::starting) return std::chrono::steady_clock::now() < started_by_;
  return state_ < version_state::replaced ||
         (state_ == version_state::replaced && std::chrono::steady_clock::now() < kept_until_.load());
}

void version_watch::keep_for_snapshot() {
  kept_until_ = std::chrono::steady_clock::now() + snapshot_time;
}

void version_watch::watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never_notified;
  for (std::unique_lock lock{mutex}; !stop.stop_requested();
       never_notified.wait_for(lock, stop, check_period, [] { return false; })) {
    try {
      check() ? while_wanted_() : end_();
    } catch (const error&) {
      // The head is away, or the files cannot be had yet.
    }
  }
}

}  // namespace troupe::graph::internal
