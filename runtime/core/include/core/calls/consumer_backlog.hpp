#pragma once

#include "core/calls/pending_call.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {

/// The results that lie ready for calls which have to wait their turn. While they take too much memory, the
/// tasks that would make more of them are held back.
class consumer_backlog {
public:
  explicit consumer_backlog(const outbox& clock) : clock_{clock} {}

  void set_store_bytes(std::uint64_t bytes) { stored_bytes_max_ = std::max<std::uint64_t>(bytes / 4, 1); }

  /// Counts the arguments that only this call reads.
  void add(pending_call& consumer);
  /// Returns true if held tasks may go on now.
  bool remove(pending_call& consumer);
  /// The consumers all wait behind `first`. If it needs a task that may be held, nothing is held until one of
  /// them has finished.
  void on_starved(const pending_call& first);

  bool holds_producers() const { return shares_ >= whole && clock_.now() < progressed_at_ + stall_time_max; }

  /// Whether the task has never been sent, and its result is for a submit queue that has a backlog.
  static bool feeds_backlog(const pending_call& task);

private:
  /// The allowance, in the unit that shares of it are counted in.
  static constexpr std::uint64_t whole = 1 << 15;
  /// A consumer may be waiting, unseen, for a task that is held.
  static constexpr auto stall_time_max = 10s;

  const outbox& clock_;
  std::uint64_t stored_bytes_max_ = std::uint64_t{256} << 20;
  std::uint64_t shares_ = 0;
  deadline progressed_at_{};
};

}  // namespace troupe::detail
