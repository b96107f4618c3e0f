#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "troupe/detail/access.hpp"

namespace troupe {

namespace detail {
struct failure;
}

/// The base of everything that troupe throws.
class error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;

private:
  friend detail::access;

  auto& inside() { return cause_; }
  const auto& inside() const { return cause_; }

  /// The failure as it was received, if the error came from a call.
  std::shared_ptr<const detail::failure> cause_;
};

/// User code threw inside a task, a constructor or a method.
class task_error : public error {
public:
  task_error(std::string function, std::string node, std::string type, std::string message,
             const std::string& prefix = {})
      : error{prefix + function + " threw " + type + " on node " + node + ": " + message},
        function_{std::move(function)},
        node_{std::move(node)},
        type_{std::move(type)},
        message_{std::move(message)} {}

  const std::string& function() const noexcept { return function_; }
  const std::string& node() const noexcept { return node_; }
  /// The original exception's type, such as `std::out_of_range`.
  const std::string& type() const noexcept { return type_; }
  /// The original exception's `what()`.
  const std::string& message() const noexcept { return message_; }

private:
  std::string function_;
  std::string node_;
  std::string type_;
  std::string message_;
};

/// A task's worker or node died, and the task had no retries left.
class worker_died_error : public error {
public:
  using error::error;
};

/// An actor was killed, crashed, or failed to start.
class actor_died_error : public error {
public:
  using error::error;
};

/// The node that held an object is gone.
class object_lost_error : public error {
public:
  using error::error;
};

/// A wait reached its deadline. What it waited for goes on.
class timeout_error : public error {
public:
  using error::error;
};

/// The call was cancelled, or its job ended first.
class cancelled_error : public error {
public:
  using error::error;
};

/// A wait is part of a cycle that nothing could free.
class deadlock_error : public error {
public:
  using error::error;
};

/// No node of the cluster could ever meet a request.
class unschedulable_error : public error {
public:
  using error::error;
};

/// A bounded queue or store is full. Trying again later may work.
class overloaded_error : public error {
public:
  using error::error;
};

/// A file, option or argument is wrong. The message names it.
class input_error : public error {
public:
  using error::error;
};

}  // namespace troupe
