#include "shards/tenure.hpp"

#include <fmt/core.h>

#include "shards/registry_entries.hpp"
#include "troupe/errors.hpp"

namespace troupe::graph::internal {
namespace {

constexpr std::chrono::seconds check_period{1};

}  // namespace

served_entry served_in(const detail::buffer& content) {
  auto entry = decoded_entry<served_entry>(content);
  if (const int known = served_entry{}.version; entry.version > known)
    throw input_error{
        fmt::format("the head's record of a served graph has version {}, and this troupe reads up to {}",
                    entry.version, known)};
  return entry;
}

tenure::tenure(const shard_layout& layout, std::function<void()> while_wanted, std::function<void()> end)
    : name_{layout.name},
      instance_{layout.instance},
      started_by_{std::chrono::steady_clock::now() + 2 * time_to_open(layout)},
      while_wanted_{std::move(while_wanted)},
      end_{std::move(end)},
      thread_{std::bind_front(&tenure::watch, this)} {}

standing tenure::known_standing() {
  // A client that knows of a graph which was starting has heard that it is current.
  if (standing_ <= standing::starting) check();
  return standing_;
}

bool tenure::check() {
  const std::scoped_lock lock{asking_};
  if (const auto changed = read_entry(entry_home::head, served_key(name_), revision_, check_period)) {
    revision_ = changed->revision;
    const auto served = served_in(changed->content);
    standing_ = served.current && served.current->layout.instance == instance_ ? standing::current
                : served.starting && served.starting->instance == instance_    ? standing::starting
                                                                               : standing::replaced;
  }
  if (revision_ == 0) standing_ = standing::stopped;
  if (standing_ == standing::starting) return std::chrono::steady_clock::now() < started_by_;
  return standing_ < standing::replaced ||
         (standing_ == standing::replaced && std::chrono::steady_clock::now() < kept_until_.load());
}

void tenure::keep_for_snapshot() {
  kept_until_ = std::chrono::steady_clock::now() + snapshot_time;
}

void tenure::watch(const std::stop_token& stop) {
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
