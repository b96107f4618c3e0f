#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>

#include "base/release_queue.hpp"
#include "protocol/wire/failure.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {

struct dropped_failure {
  endpoint job;
  value content;
  bool is_read;
};

/// One failure, shared by all the objects of an endpoint that ended in it. Reading any of them counts.
struct tracked_failure {
  tracked_failure(endpoint of_job, value encoded, std::shared_ptr<release_queue<dropped_failure>> box)
      : job{of_job}, content{std::move(encoded)}, drops{std::move(box)} {}
  tracked_failure(tracked_failure&&) = delete;
  ~tracked_failure() { drops->push({job, content, is_read}); }

  const endpoint job;
  const value content;
  const std::shared_ptr<release_queue<dropped_failure>> drops;
  std::atomic<bool> is_read = false;
  bool is_published = false;  ///< Another process may have read it, which only its directory knows.
};

struct unread_failures_tick {};

/// Tells a job's user of the failures that nobody read, at a bounded rate.
class unread_failures {
public:
  /// `on_drop` may be called on any thread, and asks for a call of `report_dropped`.
  unread_failures(outbox& out, std::function<void()> on_drop);
  unread_failures(unread_failures&&) = delete;
  ~unread_failures() { drops_->close(); }

  /// The failure is reported when the last copy of the result goes, unless it has been read by then.
  std::shared_ptr<tracked_failure> track(endpoint job, const value& content);
  /// Null unless it is tracked.
  std::shared_ptr<tracked_failure> find(const value& content) const;

  void report_dropped();
  /// Reports all unread failures now. For an endpoint that is about to end, whose refs may outlive it.
  void report_all();
  void report(endpoint job, const value& content);

  void on(endpoint from, const unread_failures_tick& message);

private:
  struct period {
    std::set<std::tuple<failure_kind, std::string, std::string>> shown;
    std::uint64_t left_out = 0;
  };

  void end_period();
  void tell(endpoint job, std::string text);

  outbox& out_;
  std::shared_ptr<release_queue<dropped_failure>> drops_;
  /// Keyed by the address of the encoded failure, which all copies of an outcome share.
  std::map<const std::byte*, std::weak_ptr<tracked_failure>> tracked_;
  std::map<endpoint, period> periods_;
  ticker<unread_failures_tick> tick_;
};

}  // namespace troupe::detail
