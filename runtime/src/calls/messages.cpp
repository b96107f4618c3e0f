#include "calls/messages.hpp"

#include "schema/call.capnp.h"
#include "values/cursors.hpp"
#include "values/flat_message.hpp"

namespace troupe::detail {
namespace {

void write_payload(schema::Payload::Builder out, const value& content, std::vector<object>& objects) {
  if (content.blob) {
    out.setBlobSize(content.size);
    objects.push_back(content.blob);
  } else if (!content.bytes.empty()) {
    out.setBytes(as_data(content.bytes.span()));
  }
  out.setRefs(static_cast<std::uint32_t>(content.refs.size()));
  objects.insert(objects.end(), content.refs.begin(), content.refs.end());
}

value read_payload(schema::Payload::Reader in, std::span<const object>& objects) {
  const std::size_t blobs = in.getBlobSize() > 0 ? 1 : 0;
  if (blobs + in.getRefs() > objects.size()) throw input_error{"damaged encoding: a frame lacks objects"};
  const auto bytes = as_span(in.getBytes());
  const auto refs = objects.subspan(blobs, in.getRefs());
  value content{.bytes = buffer::copy_of(bytes, bytes.size() > 1024 ? tensor_alignment : sizeof(capnp::word)),
                .blob = blobs ? objects.front() : nullptr,
                .size = blobs ? in.getBlobSize() : bytes.size(),
                .refs = {refs.begin(), refs.end()}};
  objects = objects.subspan(blobs + refs.size());
  return content;
}

void send_flat(object_table& table, endpoint to, message_kind kind, flat_builder& message,
               std::span<const object> objects) {
  message.with_bytes([&](std::span<const std::byte> body) { table.send(to, kind, body, objects); });
}

}  // namespace

void send_call(object_table& objects, endpoint worker, const call_header& header,
               std::span<const argument> arguments) {
  flat_builder message;
  auto out = message.root<schema::Call>();
  out.setSerial(header.serial);
  out.setFunction(static_cast<std::uint32_t>(header.function));
  out.setDepth(header.depth);
  out.setActorCreator(header.actor.creator.packed());
  out.setActorSerial(header.actor.serial);

  std::vector<object> carried;
  if (!arguments.empty()) {
    auto payloads = out.initArguments(static_cast<unsigned>(arguments.size()));
    for (unsigned i = 0; const argument& each : arguments) {
      write_payload(payloads[i++], each.awaited ? each.awaited->result.content : each.constant, carried);
    }
  }
  send_flat(objects, worker, kind_of<call_message>, message, carried);
}

call_message read_call(const frame& in, std::span<const object> objects) {
  return read_flat<schema::Call>(in.body, [&](schema::Call::Reader call, std::size_t) {
    const object_id actor{codec<endpoint>::decode(call.getActorCreator()), call.getActorSerial()};
    call_message message{
        {call.getSerial(), static_cast<function_id>(call.getFunction()), call.getDepth(), actor}};
    if (!call.hasArguments()) return message;
    const auto payloads = call.getArguments();
    message.arguments.reserve(payloads.size());
    for (const auto payload : payloads) message.arguments.push_back(read_payload(payload, objects));
    return message;
  });
}

void send_reply(object_table& objects, endpoint caller, const reply_message& reply) {
  flat_builder message;
  auto out = message.root<schema::Reply>();
  out.setSerial(reply.serial);
  out.setStatus(static_cast<std::uint8_t>(reply.status));
  out.setStartedNs(reply.started_ns);
  out.setDurationNs(reply.duration_ns);
  std::vector<object> carried;
  if (reply.result.size > 0) write_payload(out.initResult(), reply.result, carried);
  send_flat(objects, caller, kind_of<reply_message>, message, carried);
}

reply_message read_reply(const frame& in, std::span<const object> objects) {
  return read_flat<schema::Reply>(in.body, [&](schema::Reply::Reader reply, std::size_t) {
    return reply_message{reply.getSerial(), static_cast<reply_status>(reply.getStatus()),
                         reply.getStartedNs(), reply.getDurationNs(),
                         reply.hasResult() ? read_payload(reply.getResult(), objects) : value{}};
  });
}

}  // namespace troupe::detail
