#include "trace.hpp"

#include <fmt/core.h>

#include "core/calls/call_codec.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/messages/compiled_dags.hpp"
#include "protocol/messages/store.hpp"

namespace troupe::simulation {
namespace {

using namespace detail;

std::string fields_of(const frame& in) {
  const std::vector<object> absent(in.objects.size());
  if (in.kind == kind_of<call_message>) return fmt::format("serial {}", read_call(in, absent).header.serial);
  if (in.kind == kind_of<token>) {
    const token passed = read_token(in, absent);
    return fmt::format("execution {}, slot {}", passed.execution, passed.slot);
  }
  if (in.kind == kind_of<chunk>) return to_string(read_chunk(in).id);
  if (in.kind != kind_of<reply_message>) return describe({.bytes = {nullptr, in.body}}, 240);
  const reply_message reply = read_reply(in, absent);
  return fmt::format("serial {}, status {}", reply.serial, static_cast<int>(reply.status));
}

}  // namespace

void print_frame(deadline at, const frame& sent) {
  std::string objects;
  for (const carried_object& each : sent.objects) objects += " " + to_string(each.id);
  fmt::print("{:10.6f} {} > {} {} {}{}\n", std::chrono::duration<double>{at.time_since_epoch()}.count(),
             to_string(sent.from), to_string(sent.to), name_of(sent.kind), fields_of(sent), objects);
}

}  // namespace troupe::simulation
