#pragma once

// The functions that this executable's workers can run. Using one in a template registers it before `main`.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "troupe/detail/value.hpp"

namespace troupe::detail {

/// Valid in every process that runs this executable, and in no other.
enum class function_id : std::uint32_t {};

/// Set in the id of a function that serves several calls at once. It has an argument and yields a result for
/// each.
inline constexpr std::uint32_t batched_bit = 1U << 30;

constexpr bool is_batched(function_id id) {
  return static_cast<std::uint32_t>(id) / batched_bit == 1;
}

/// Takes the results of a call that has several, one by one.
class item_sink {
public:
  /// Waits while the reader lags. `encode_item` is not called for an item that an earlier attempt delivered.
  virtual void yield(function_ref<value()> encode_item) = 0;

protected:
  ~item_sink() = default;
};

/// For a call that does its work in laps. Its first two arguments are the index of the lap to start at, and
/// the value to start from; a checkpoint replaces them, and gives the call all its retries again.
class lap_sink {
public:
  /// Errors and crash reports name `function` from now on.
  virtual void start_lap(function_id function) = 0;
  virtual void finish_lap(std::uint32_t index, const value& result, bool is_checkpoint) = 0;

protected:
  ~lap_sink() = default;
};

struct invocation {
  std::span<const value> arguments;
  /// The actor that a constructor fills in and a method runs on.
  std::shared_ptr<void>& instance;
  item_sink* items = nullptr;  ///< Set if the caller wants a stream or separate parts.
  lap_sink* laps = nullptr;
};

using invoker = value (*)(const invocation&);

struct function_info {
  std::string name;        ///< Qualified, such as `shop::model::forward`. A constructor has its class's.
  std::string short_name;  ///< Without scopes or template arguments, such as `forward`.
  std::string owner;       ///< Of a method, the actor's class.
  invoker invoke;
  bool is_batched;
};

/// A function's or class's name without what differs between compilers.
std::string plain_name(std::string_view printed);

/// Call before `main` only, from the initialiser of a global. `printed` is the name as the compiler gives it.
function_id register_function(std::string_view printed, invoker invoke, std::string_view owner = {},
                              bool batched = false);

/// Throws `input_error` for an id that this executable lacks.
const function_info& function_of(function_id id);

/// For calls from another executable: the method of `owner`, or without one the function, that has the same
/// short name as `name`. Throws `input_error` if there is none, or more than one.
const function_info& function_named(std::string_view owner, std::string_view name, bool batched = false);

}  // namespace troupe::detail
