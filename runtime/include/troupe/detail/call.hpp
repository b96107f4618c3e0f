#pragma once

// The untyped core. The typed templates, bound graphs and datasets are thin layers over these functions.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "troupe/detail/function.hpp"
#include "troupe/detail/value.hpp"

namespace troupe::detail {

/// How long to wait; without one, for ever.
using timeout = std::optional<std::chrono::nanoseconds>;

/// What a worker must reserve, and where.
struct demand {
  double cpus = 1;
  std::map<std::string, double> resources{};
  std::string node{};  ///< The id of the only node that will do, or empty for any.

  friend bool operator==(const demand&, const demand&) = default;
};

struct argument {
  value constant{};
  object awaited{};  ///< If set, the call waits for it and receives its value instead of `constant`.
};

struct call {
  function_id function{};
  std::vector<argument> arguments{};
  object actor{};  ///< The actor or deployment to call; a task has none.
  demand needs{};  ///< Of a task.
  int max_retries = 0;
};

/// Where and when a call ran.
struct call_timing {
  std::string node{};           ///< Empty if the call never ran.
  std::int64_t started_ns = 0;  ///< Since the Unix epoch, by that node's clock.
  std::int64_t duration_ns = 0;
  std::uint64_t result_bytes = 0;
  int attempts = 0;
  bool failed = false;
};

/// Returns the result at once, pending. If an awaited argument fails, the result fails in the same way.
object submit(call what);

object put_value(value encoded);

/// Waits for the object. Throws the error that it failed with, or `timeout_error`.
value get_value(const object& wanted, timeout limit = {});

/// Waits until `count` objects have a value or an error. Returns the positions of at most that many.
std::vector<std::size_t> wait_for(std::span<const object> objects, std::size_t count, timeout limit = {});

/// Fails a pending result of this process with `cancelled_error`. A call that has not started never will.
void cancel_call(const object& result);

/// For a finished call that this process submitted.
call_timing timing_of(const object& result);

/// Identifies an object across processes.
std::string id_of(const object& held);

}  // namespace troupe::detail
