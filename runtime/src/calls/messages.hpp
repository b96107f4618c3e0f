#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "objects/object_table.hpp"
#include "troupe/detail/call.hpp"

namespace troupe::detail {

// Calls and replies have a schema of their own, runtime/schema/call.capnp, because they are the fast path.

struct call_header {
  std::uint64_t serial = 0;  ///< Unique for the caller.
  function_id function{};
  std::uint32_t depth = 0;
  object_id actor{};  ///< None for a task.
};

struct call_message {
  call_header header{};
  std::vector<value> arguments{};
};

enum class reply_status : std::uint8_t {
  finished,
  failed,
  returned,  ///< Never started: the worker is held up by another call, or the call was recalled.
};

struct reply_message {
  std::uint64_t serial = 0;
  reply_status status{};
  std::int64_t started_ns = 0;
  std::int64_t duration_ns = 0;
  value result{};
};

/// To a worker: return the call if it has not started.
struct call_recalled {
  std::uint64_t serial = 0;
};

/// Every awaited argument has its value.
void send_call(object_table& objects, endpoint worker, const call_header& header,
               std::span<const argument> arguments);
call_message read_call(const frame& in, std::span<const object> objects);

void send_reply(object_table& objects, endpoint caller, const reply_message& reply);
reply_message read_reply(const frame& in, std::span<const object> objects);

}  // namespace troupe::detail
