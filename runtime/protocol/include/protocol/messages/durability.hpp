#pragma once

// A durable actor's worker holds each reply back until the actor's keeper has both the reply and the state.

#include "protocol/messages/calls.hpp"

namespace troupe::detail {

/// For a durable actor's state, and for each of its results.
inline constexpr std::size_t durable_bytes_max = std::size_t{256} << 20;

/// A reply, or one part of a split result. Its bytes are in no store, since that could be lost with the
/// actor.
struct kept_reply {
  endpoint caller{};
  std::uint64_t serial = 0;
  reply_status status{};
  value result{};
};

/// The caller will send no call with a lower serial again.
struct replies_received {
  object_id actor{};
  endpoint caller{};
  std::uint64_t below = 0;
};

/// From the keeper to a worker, before the actor's constructor.
struct durability_begun {
  object_id actor{};
  function_id save{};
  function_id restore{};
  bool is_on_disk = false;
  std::optional<value> state{};  ///< None at the actor's first start.
  std::vector<kept_reply> replies{};
};

/// To the keeper. Answered with `progress_kept`, unless the keeper has given this worker up.
struct progress_made {
  object_id actor{};
  std::optional<value> state{};  ///< None if it has not changed.
  std::vector<kept_reply> replies{};
  std::vector<replies_received> received{};
};

struct progress_kept {};

}  // namespace troupe::detail

/// Every call makes one, so it has no field names, and a plain result is only its bytes.
template <>
struct troupe::codec<troupe::detail::kept_reply> {
  using parts = std::tuple<detail::endpoint, std::uint64_t, detail::reply_status, detail::buffer,
                           std::vector<detail::object>>;
  static parts encode(const detail::kept_reply& kept) {
    return {kept.caller, kept.serial, kept.status, kept.result.bytes, kept.result.refs};
  }
  static detail::kept_reply decode(const parts& kept) {
    const auto& [caller, serial, status, bytes, refs] = kept;
    // A copy, so that a reply does not keep the state that came with it in memory.
    return {
        caller,
        serial,
        status,
        {.bytes = detail::buffer::copy_of(bytes.span(), sizeof serial), .size = bytes.size(), .refs = refs}};
  }
};
