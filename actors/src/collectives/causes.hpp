#pragma once

// What a group's members are told when one of them is missing.

#include <fmt/format.h>

#include "protocol/wire/failure.hpp"
#include "protocol/wire/message.hpp"

namespace troupe::detail {

inline failure member_that(int rank, std::string_view deed, failure_kind kind = failure_kind::other) {
  return {kind, fmt::format("member {} of the group {}", rank, deed)};
}

inline failure member_died(int rank, const gone& death) {
  return member_that(rank, "died: its worker " + death.reason, failure_kind::actor_died);
}

/// Keeps only the kinds that are true of the whole group. A member's bad input is not the others'.
inline failure member_failed(int rank, const failure& cause) {
  using enum failure_kind;
  const bool is_shared = cause.kind == actor_died || cause.kind == timeout || cause.kind == cancelled;
  return member_that(rank, "failed: " + explain(cause), is_shared ? cause.kind : other);
}

}  // namespace troupe::detail
