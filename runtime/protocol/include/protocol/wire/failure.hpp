#pragma once

#include <cstdint>
#include <string>

#include "base/ids.hpp"
#include "troupe/detail/value.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

/// One for each class in troupe/errors.hpp.
enum class failure_kind : std::uint8_t {
  other,
  task,
  worker_died,
  actor_died,
  object_lost,
  timeout,
  cancelled,
  deadlock,
  unschedulable,
  overloaded,
  input,
  past_end,  ///< Of an item that a call finished without yielding.
};

/// Why the program itself caused a failure. Such a failure is not reported.
enum class intent : std::uint8_t { none, ended, ended_with_job };

/// An error on its way between processes.
struct failure {
  failure_kind kind = failure_kind::other;
  std::string message{};
  // Of a `task_error` only:
  std::string function{};
  std::string node{};
  std::string type{};
  std::string stage{};     ///< Of any error in a compiled DAG.
  std::string original{};  ///< If another language raised it, that language's own form of it.
  std::string trace{};     ///< Its traceback, if its language gives one.
  object_id actor{};       ///< The innermost actor or deployment that it escaped from.
  intent intended{};
  // Of an exception whose type the user has registered:
  std::string registered_type{};
  std::string fields{};   ///< Encoded.
  bool is_final = false;  ///< It is none of the exceptions that its call is retried for.
};

struct outcome {
  value content{};  ///< An encoded `failure`, if it failed.
  bool failed = false;
};

outcome failed_with(const failure& cause);
failure failure_in(const value& content);

std::string explain(const failure& cause);

/// Like `explain`, followed by the traceback.
std::string explain_with_trace(const failure& cause);
std::string explain_with_trace(const std::exception& thrown);

[[noreturn]] void throw_failure(const failure& cause);

/// Describes the exception being handled, which escaped from `function`. troupe's own errors keep their type,
/// except that a timeout inside a call must not pass for the caller's own.
failure current_failure(const std::string& function, const std::string& node);

}  // namespace troupe::detail
