#pragma once

// The functions that this executable's workers can run. Using one in a template registers it before `main`.

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "troupe/detail/value.hpp"

namespace troupe::detail {

/// Valid in every process that runs this executable, and in no other, unless it `is_named`.
enum class function_id : std::uint32_t {};

/// Set in the id of a function that serves several calls at once, with one argument and one result per call.
inline constexpr std::uint32_t batched_bit = 1U << 30;

constexpr bool is_batched(function_id id) {
  return static_cast<std::uint32_t>(id) / batched_bit == 1;
}

/// Set in the id of a function that this executable knows only by its name, as it does all of Python's.
inline constexpr std::uint32_t named_bit = 1U << 29;

constexpr bool is_named(function_id id) {
  return (static_cast<std::uint32_t>(id) & ~batched_bit) / named_bit == 1;
}

/// Set in the id of a function in a shared library. Such an id is a hash, since processes load libraries in
/// any order and at any time.
inline constexpr std::uint32_t library_bit = 1U << 28;

constexpr bool is_in_library(function_id id) {
  return (static_cast<std::uint32_t>(id) & ~batched_bit) / library_bit == 1;
}

class item_sink {
public:
  /// Waits while the reader lags. `encode_item` is not called for an item that an earlier attempt delivered.
  virtual void yield(function_ref<value()> encode_item) = 0;
  /// Throws if the caller wants another number of parts. Call before yielding, so that no wrong part is kept.
  virtual void check_count(std::size_t) const {}

protected:
  ~item_sink() = default;
};

/// For a call that runs fused stages. Its first two arguments are the index of the stage to start at and the
/// value to start from. A checkpoint replaces both, and resets the call's retries.
class fused_stage_sink {
public:
  static constexpr std::uint32_t first_fused_stage_position = 0;
  static constexpr std::uint32_t checkpoint_position = 1;

  /// Errors and crash reports name `function` from now on.
  virtual void start_fused_stage(function_id function) = 0;
  virtual void finish_fused_stage(std::uint32_t index, const value& result, bool is_checkpoint) = 0;

protected:
  ~fused_stage_sink() = default;
};

/// Finishes an asynchronous call that has given up its thread. Any thread may use it.
class late_reply {
public:
  virtual ~late_reply() = default;
  /// Replies with what `produce` returns or throws. Only the first call has an effect.
  virtual void finish(function_ref<value()> produce) = 0;
  virtual bool is_cancelled() const = 0;
  /// The call starts or stops waiting for a result, which is no part of its work. Waits may overlap.
  virtual void set_waiting(bool is_waiting) = 0;
  /// The call has made the one with this result, which is then cancelled with it.
  virtual void adopt(const object& child) = 0;
  /// That of the call's result.
  virtual std::string id() const = 0;
};

using postponed_work = std::function<void(std::shared_ptr<late_reply>)>;

// The `invocation::name` with which a durable actor's state is saved and restored.
inline constexpr std::string_view save_name = "(save)";
inline constexpr std::string_view restore_name = "(restore)";

struct invocation;
struct returned_graph;

/// A call that is a coroutine, with its arguments.
class resumable_call {
public:
  virtual ~resumable_call() = default;
  /// Runs it until it has to wait, and returns what for, or null at its end. With an `interruption`, the wait
  /// that it is in throws that. Without one, it blocks if that wait is not over.
  virtual object resume(std::exception_ptr interruption) = 0;
  /// Once it has ended: encodes what it returned, or throws what it threw.
  virtual value result(const invocation& call) = 0;
};

struct invocation {
  std::span<const value> arguments;
  /// The actor that a constructor fills in and a method runs on.
  std::shared_ptr<void>& instance;
  item_sink* items = nullptr;  ///< Set if the caller wants a stream or separate parts.
  fused_stage_sink* fused_stages = nullptr;
  std::string_view name{};  ///< Of a method that was called by its name.
  /// If not null, the function may set `*later` instead of returning a result, and it is then called at once.
  /// Once an actor's constructor or method has done so, the actor's later calls are expected to.
  postponed_work* later = nullptr;
  /// If not null, the function may fill this in instead of returning a result. See `continue_with`.
  returned_graph* continuation = nullptr;
  /// If not null, a coroutine puts itself here, not yet started, instead of returning a result.
  std::unique_ptr<resumable_call>* coroutine = nullptr;
};

/// Thrown by a call to end its worker, as `sys.exit` does. With status 0, its actor is not restarted.
struct exit_request {
  int status = 0;
  std::string trace{};         ///< In the format of a crash trace.
  bool spares_worker = false;  ///< Only the call's actor ends, since others share its worker.
};

using invoker = value (*)(const invocation&);

struct function_info {
  std::string name;        ///< Qualified, such as `shop::model::forward`. A constructor has its class's.
  std::string short_name;  ///< Without scopes or template arguments, such as `forward`.
  std::string owner;       ///< Of a method, the actor's class.
  invoker invoke;
  bool is_batched;
  std::string_view type{};  ///< Of a free function, to tell it from its overloads.
  std::string library{};    ///< The path of the shared library that it is in, if any.
};

/// A function's or class's name without what differs between compilers.
std::string plain_name(std::string_view printed);

/// Call only from the initialiser of a global. `printed` is the name as the compiler gives it.
function_id register_function(std::string_view printed, invoker invoke, std::string_view owner = {},
                              bool batched = false, std::string_view type = {});

/// The id for a name such as `Model.forward`. An actor finds its method by the name. A task must say in its
/// arguments what to run, since a worker may not know the name behind the id.
function_id function_called(std::string_view name, bool batched = false);

/// Sets what runs the functions that are known only by name. Call it before `init`.
void set_interpreter(invoker interpreter);

/// Throws `input_error` for an id that this executable lacks. Of a function in a library that is not loaded
/// here, it gives only a name for messages.
const function_info& function_of(function_id id);

/// The same, after fetching and loading the function's library if need be.
const function_info& function_to_run(function_id id);

/// Finds a function by short name: a method of the actor that `constructor` made, or without `constructor` a
/// free function. Throws `input_error` unless there is exactly one.
const function_info& function_named(std::optional<function_id> constructor, std::string_view name,
                                    function_id called);

}  // namespace troupe::detail
