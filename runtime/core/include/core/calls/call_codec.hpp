#pragma once

// Calls, replies and tokens are the fast path, so they have a schema of their own: call.capnp.

#include "core/objects/object_table.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/messages/compiled_dags.hpp"

namespace troupe::detail {

/// Every awaited argument must already have its value.
void send_call(object_table& objects, endpoint worker, const call_header& header,
               std::span<const argument> arguments);
call_message read_call(const frame& in, std::span<const object> objects);

/// With `may_wait`, the reply does not wake the caller, which reads it along with the next reply.
void send_reply(object_table& objects, endpoint caller, const reply_message& reply, bool may_wait = false);
reply_message read_reply(const frame& in, std::span<const object> objects);

std::uint64_t hash_of_forwarded(const value& content);

void send_token(object_table& objects, endpoint to, const token& passed);
token read_token(const frame& in, std::span<const object> objects);

}  // namespace troupe::detail
