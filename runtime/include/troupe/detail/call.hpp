#pragma once

// The untyped core. The typed templates, bound graphs and datasets are thin layers over these functions.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "troupe/detail/call_site.hpp"
#include "troupe/detail/function.hpp"
#include "troupe/detail/value.hpp"
#include "troupe/fields.hpp"

namespace troupe::detail {

/// How long to wait; without one, for ever.
using timeout = std::optional<std::chrono::nanoseconds>;

// GPUs and memory are counted among the named resources.
inline constexpr const char* gpu_resource = "GPU";
inline constexpr const char* memory_resource = "memory";
// So is a node's label, of which a call takes a thousandth.
inline constexpr const char* label_prefix = "label:";
inline constexpr double label_amount = 1000;

struct demand {
  double cpus = 1;
  std::map<std::string, double> resources{};
  std::string node{};    ///< The id of the only node that will do, or empty for any.
  std::string near{};    ///< The id of the node to try first.
  std::string bundle{};  ///< Takes the resources from this part of a placement group, which lies on `node`.
  bool spread = false;
  bool waits_for_nodes = false;
  std::vector<std::string> siblings{};  ///< The other replicas' nodes. Nodes with fewer are tried first.
  bool is_pooled = false;               ///< One of a pool: gets threads only for the CPUs that it reserves.
  std::uint32_t calls_max = 0;          ///< Unless 0, a worker ends after at most so many of these tasks.

  friend bool operator==(const demand&, const demand&) = default;
};

struct argument {
  value constant{};
  object awaited{};  ///< If set, the call waits for it and receives its value instead of `constant`.
};

struct retry_policy {
  int max_retries = 0;
  bool retry_exceptions = false;
  std::int64_t deadline_ns = 0;  ///< From its submission; 0 for none.

  friend bool operator==(const retry_policy&, const retry_policy&) = default;
};

struct call {
  function_id function{};
  std::vector<argument> arguments{};
  object actor{};  ///< The actor or deployment to call; a task has none.
  demand needs{};  ///< Of a task.
  object group{};  ///< Keeps `needs.bundle` reserved.
  retry_policy tries{};
  call_site site{};
  std::vector<object> after{};  ///< Awaited like arguments, but their values are not passed.
  /// Whether a failure that nobody reads is printed. Off for callers that handle failures themselves.
  bool reports_unread = true;
  interned_text title{};  ///< What users see in place of the function's name.
  interned_text scope{};  ///< The DAG or dataset that the call is part of, such as `DAG total`.
  bool is_fused = false;  ///< See `fused_stage_sink`.
  buffer cache{};         ///< Of a cached task, its encoded `cache_terms`.
  /// Unless 0, a deployment's calls that have the same one go to the same replica while that has room.
  std::uint64_t affinity = 0;

  call&& from(const std::source_location& where) && {
    site = call_site{where};
    return std::move(*this);
  }
};

/// Stored by number.
enum class call_state : std::uint8_t {
  succeeded,
  failed,
  cancelled,
  not_run,  ///< An argument failed.
  waiting,  ///< For an argument or a worker.
  running,
  interrupted,  ///< Its job ended first.
};

struct fused_stage {
  std::int64_t duration_ns = 0;
  std::uint64_t result_bytes = 0;
};

/// Where and when a call ran.
struct call_timing {
  std::string node{};           ///< Empty if the call never ran.
  std::int64_t started_ns = 0;  ///< Since the Unix epoch, by that node's clock.
  std::int64_t duration_ns = 0;
  std::uint64_t result_bytes = 0;
  int attempts = 0;
  std::optional<std::string> failure{};  ///< What its error says.
  std::vector<fused_stage> fused_stages{};
  bool is_unfinished = false;
  bool is_running = false;
  bool is_cancelled = false;
  bool has_failed_input = false;
  std::int64_t queued_ns = 0;  ///< From when its arguments were ready. 0 if the job is not recorded.
};

/// Pins the field names that job records store, where `fused_stages` has an older one.
template <>
inline constexpr std::string_view field_names<call_timing> =
    "node,started_ns,duration_ns,result_bytes,attempts,failure,laps,is_unfinished,is_running,is_cancelled,"
    "has_failed_input,"
    "queued_ns,";

/// Returns the result at once, pending. If an awaited argument fails, the result fails in the same way.
object submit(call&& what);
/// Like `submit`, for a shared result: it is not cancelled with the call that this thread runs.
object submit_shared(call&& what);
/// A new object that resolves as `source` does. Cancelling it does not cancel `source`.
object forwarded(const object& source);
/// An object that stays pending until cancelled. A task lends out its CPU while it waits on one.
object new_signal();
/// For a function that yields exactly `parts` results, which all come from one attempt.
std::vector<object> submit_split(call what, std::uint32_t parts);

/// With a `site`, it is a user's `put`, which appears in the job's graph.
object put_value(value encoded, std::optional<call_site> site = {});

/// Waits until the object's bytes are on this node. Throws the object's error, or `timeout_error`.
value get_value(const object& wanted, timeout limit = {});

/// Call while handling an `error`. Throws the user's registered exception that it stands for, or else itself.
[[noreturn]] void rethrow_for_user();
/// `get_value`, with `rethrow_for_user`.
value get_for_user(const object& wanted, timeout limit = {});

/// Waits until all objects have values. Throws the first error as soon as there is one, or `timeout_error`.
void await_values(std::size_t count, function_ref<const object&(std::size_t)> object_at, timeout limit = {});

/// Waits until `count` objects have a value or an error. Returns the positions of at most that many.
std::vector<std::size_t> wait_for(std::span<const object> objects, std::size_t count, timeout limit = {});

/// The same, for `size` objects. If enough are ready, it looks at none beyond them.
std::vector<std::size_t> wait_for(std::size_t size, function_ref<const object&(std::size_t)> object_at,
                                  std::size_t count, timeout limit = {});

/// Runs `callback` on the process's callback thread once the object has a value or an error.
void when_ready(const object& wanted, std::function<void()> callback);

/// Like `when_ready`, once its bytes are on this node too. A worker lends out its CPUs meanwhile, since the
/// caller may go on to wait where troupe cannot see it.
void when_loaded(const object& wanted, std::function<void()> callback);

/// Call before sleeping outside troupe until a `when_ready` callback fires. Otherwise incoming results are
/// read only after a few milliseconds.
void read_in_background();

/// Has this thread's long waits call `check` a few times a second. If that throws, so does the wait.
void set_interruption_check(void (*check)());

/// How a task that is running is stopped.
enum class stopping : std::uint8_t {
  by_asking,  ///< It has a second to notice.
  by_signal,  ///< See `interrupt_tasks_with`.
  at_once,
};

struct cancel_terms {
  stopping how{};
  bool spares_children = false;
};

/// Fails a pending result with `cancelled_error`, and stops its call and the calls that that has made.
void cancel_call(const object& result, cancel_terms terms = {});

// These do not wait.
bool has_value(const object& result);
bool has_failed(const object& result);
/// It has an error, or a value that lies on this node.
bool is_loaded(const object& result);

/// For a finished call that this process submitted.
call_timing timing_of(const object& result);

std::string id_of(const object& held);

/// The reading end of a call that yields any number of items. Destroying it cancels the call.
class item_stream {
public:
  /// The call may be `buffered` items ahead of the reader.
  item_stream(call what, int buffered);
  item_stream(item_stream&& other) noexcept;
  item_stream& operator=(item_stream&& other) noexcept;
  ~item_stream();

  /// The next item, which has its value; null after the last. Throws the call's error, or `timeout_error`.
  object next(timeout limit);
  /// Once this has a value or an error, `next` does not wait.
  object upcoming() const;
  /// Has a value, or the call's error, once the call has ended.
  object completion() const;
  void cancel() const;

private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace troupe::detail
