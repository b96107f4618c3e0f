#pragma once

// To the cache of task results, which the head or a private node keeps on its disk.

#include "protocol/messages/objects.hpp"

namespace troupe::detail {

/// A 128-bit hash, as 32 hexadecimal digits.
using digest = std::string;

/// What a result is kept under. It is stored.
struct cache_key {
  std::string function{};
  std::string type{};  ///< Of a function in C++.
  std::string version{};
  /// Of each argument: of its content, or of how it is made. Python's code is the last argument.
  std::vector<digest> arguments{};

  friend bool operator==(const cache_key&, const cache_key&) = default;
};

/// The `function` under which the files of environments are kept. They cannot be computed again.
inline constexpr std::string_view environment_files = "runtime_env";

/// What a cached call carries. Its worker fills in the arguments of `key`.
struct cache_terms {
  cache_key key{};
  /// A second key for the same result, which a DAG can derive without running the steps before this one.
  std::optional<cache_key> alias{};
};

/// Answered with a `cache_answer`.
struct cached_wanted {
  object_id reply{};
  cache_terms terms{};
  /// On a miss, the sender computes the result and owes a `claim_ended`. Until then other claims wait.
  bool claims = false;
  bool explains_miss = false;
};

struct cache_answer {
  std::optional<value> result{};
  // With `explains_miss`:
  std::optional<cache_key> nearest{};
  bool was_damaged = false;
};

/// Ends a claim or the wait for one, and keeps `result` if it is set. Answered with nothing once that is on
/// disk, or refused with the reason why it is not.
struct claim_ended {
  object_id reply{};
  object_id claim{};  ///< The `reply` of its `cached_wanted`, if any.
  cache_terms terms{};
  std::optional<value> result{};
  std::int64_t duration_ns = 0;  ///< That computing the result took.
};

struct cached_function {
  std::string function{};
  std::string version{};
  std::int64_t results = 0;
  std::uint64_t bytes = 0;
  std::int64_t duration_ns = 0;  ///< That computing them took.
  std::int64_t used_ns = 0;      ///< The latest use, since the Unix epoch.
};

/// Answered with a `std::vector<cached_function>`.
struct cache_listed {
  object_id reply{};
};

/// Answered with a `std::vector<cached_function>` of what was dropped.
struct cache_cleared {
  object_id reply{};
  std::string function{};  ///< Empty for all.
};

}  // namespace troupe::detail
