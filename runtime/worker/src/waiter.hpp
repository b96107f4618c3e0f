#pragma once

#include "core/waits/wait_list.hpp"
#include "job_reporter.hpp"
#include "session_core.hpp"

namespace troupe::detail {

inline thread_local void (*interruption_check)() = nullptr;

/// Blocks threads until objects resolve. A wait in user code throws if its call is cancelled or deadlocked.
class waiter {
public:
  waiter(session_core& core, job_reporter& reports) : core_{core}, reports_{reports} {}

  /// Returns false if the deadline came first.
  bool await(const object& wanted, deadline until);
  void await_some(std::span<const object> objects, std::size_t count, deadline until);
  /// Waits for the objects from `next` up to `end`, or until one fails. Returns a position before which all
  /// objects have values.
  std::size_t await_all(std::size_t next, std::size_t end, function_ref<const object&(std::size_t)> object_at,
                        deadline until);
  bool await_answer(const object& reply, deadline until);

  std::optional<wait_list> list;  ///< Made when the session starts.

private:
  bool wait(event_loop::guard& held, std::span<const object> objects, function_ref<bool()> done,
            deadline until);
  /// Returns what `interruption_check` threw, if it did.
  std::exception_ptr sleep_until(event_loop::guard& held, function_ref<bool()> done, deadline until);

  std::int64_t start_of_wait() const { return reports_.events() ? wall_clock_ns() : 0; }

  session_core& core_;
  job_reporter& reports_;
};

}  // namespace troupe::detail
