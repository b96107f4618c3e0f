#include "core/calls/call_codec.hpp"

#include <xxhash.h>

#include "base/values/cursors.hpp"
#include "base/values/flat_message.hpp"
#include "core/calls/pending_call.hpp"
#include "schema/call.capnp.h"

namespace troupe::detail {
namespace {

void write_payload(schema::Payload::Builder out, const value& content, std::vector<object>& objects) {
  if (content.blob) {
    out.setBlobSize(content.size);
    objects.push_back(content.blob);
    if (content.lineage) {
      out.setPart(static_cast<std::int32_t>(content.part));
      objects.push_back(content.lineage);
    }
  } else if (!content.bytes.empty()) {
    out.setBytes(as_data(content.bytes.span()));
  }
  out.setRefs(static_cast<std::uint32_t>(content.refs.size()));
  objects.insert(objects.end(), content.refs.begin(), content.refs.end());
}

value read_payload(schema::Payload::Reader in, std::span<const object>& objects) {
  const auto take = [&](std::size_t count) {
    if (count > objects.size()) throw input_error{"damaged encoding: a frame lacks objects"};
    return std::exchange(objects, objects.subspan(count)).first(count);
  };
  value content{.size = in.getBlobSize()};
  if (content.size > 0) {
    content.blob = take(1).front();
    if (in.getPart() >= 0) {
      content.lineage = take(1).front();
      content.part = static_cast<std::uint32_t>(in.getPart());
    }
  } else {
    const auto bytes = as_span(in.getBytes());
    content.bytes = buffer::copy_of(bytes, bytes.size() > 1024 ? tensor_alignment : sizeof(capnp::word));
    content.size = bytes.size();
  }
  const auto refs = take(in.getRefs());
  content.refs.assign(refs.begin(), refs.end());
  return content;
}

void send_flat(object_table& table, endpoint to, message_kind kind, flat_builder& message,
               std::span<const object> objects) {
  message.with_bytes([&](std::span<const std::byte> body) { table.send(to, kind, body, objects); });
}

}  // namespace

void send_call(object_table& objects, endpoint worker, const call_header& header,
               std::span<const argument> arguments) {
  constexpr std::size_t header_bytes = 184;
  constexpr std::size_t payload_bytes = 40;
  std::size_t expected_bytes = header_bytes + header.name.size() + header.title.size() + header.cache.size();
  for (const argument& each : arguments) expected_bytes += payload_bytes + value_of(each).bytes.size();
  flat_builder message{expected_bytes};
  auto out = message.root<schema::Call>();
  out.setSerial(header.serial);
  out.setFunction(static_cast<std::uint32_t>(header.function));
  out.setDepth(header.depth);
  out.setActorCreator(header.actor.creator.packed());
  out.setActorSerial(header.actor.serial);
  out.setEntry(static_cast<std::uint8_t>(header.entry));
  out.setGroup(static_cast<std::uint64_t>(header.group));
  out.setMayContinue(header.may_continue);
  out.setMaySuspend(header.may_suspend);
  if (!header.name.empty() || !header.title.empty() || header.concurrency > 0 || header.items_allowed > 0 ||
      header.follows > 0 || header.forwarded > 0 || !header.cache.empty() || header.answered_below > 0) {
    auto extras = out.initExtras();
    extras.setName(as_data(bytes_of(header.name)));
    extras.setConcurrency(header.concurrency);
    extras.setItemsSkipped(header.items_skipped);
    extras.setItemsAllowed(header.items_allowed);
    extras.setSplit(header.is_split);
    extras.setFollows(header.follows);
    extras.setFollowedPosition(header.followed_position);
    extras.setForwarded(header.forwarded);
    extras.setAnsweredBelow(header.answered_below);
    if (!header.cache.empty()) extras.setCache(as_data(header.cache.span()));
    if (!header.title.empty()) extras.setTitle(as_data(bytes_of(header.title)));
  }

  std::vector<object> carried;
  if (!arguments.empty()) {
    auto payloads = out.initArguments(static_cast<unsigned>(arguments.size()));
    for (unsigned i = 0; const argument& each : arguments) {
      write_payload(payloads[i++], value_of(each), carried);
    }
  }
  send_flat(objects, worker, kind_of<call_message>, message, carried);
}

call_message read_call(const frame& in, std::span<const object> objects) {
  list_wire_type<call_message>();
  return read_flat<schema::Call>(in.body, [&](schema::Call::Reader call, std::size_t) {
    const object_id actor{codec<endpoint>::decode(call.getActorCreator()), call.getActorSerial()};
    call_message message{
        {call.getSerial(), static_cast<function_id>(call.getFunction()), call.getDepth(), actor}};
    message.header.entry = static_cast<entry_terms>(call.getEntry());
    message.header.group = group_id{call.getGroup()};
    message.header.may_continue = call.getMayContinue();
    message.header.may_suspend = call.getMaySuspend();
    if (call.hasExtras()) {
      const auto extras = call.getExtras();
      message.header.name = buffer{nullptr, as_span(extras.getName())}.text();
      message.header.concurrency = extras.getConcurrency();
      message.header.items_skipped = extras.getItemsSkipped();
      message.header.items_allowed = extras.getItemsAllowed();
      message.header.is_split = extras.getSplit();
      message.header.follows = extras.getFollows();
      message.header.followed_position = extras.getFollowedPosition();
      message.header.forwarded = extras.getForwarded();
      message.header.answered_below = extras.getAnsweredBelow();
      if (extras.hasCache()) message.header.cache = buffer::copy_of(as_span(extras.getCache()));
      message.header.title = buffer{nullptr, as_span(extras.getTitle())}.text();
    }
    if (!call.hasArguments()) return message;
    const auto payloads = call.getArguments();
    message.arguments.reserve(payloads.size());
    for (const auto payload : payloads) message.arguments.push_back(read_payload(payload, objects));
    return message;
  });
}

void send_reply(object_table& objects, endpoint caller, const reply_message& reply, bool may_wait) {
  flat_builder message;
  auto out = message.root<schema::Reply>();
  out.setSerial(reply.serial);
  out.setStatus(static_cast<std::uint8_t>(reply.status));
  out.setStartedNs(reply.started_ns);
  out.setDurationNs(reply.duration_ns);
  out.setFetchUs(reply.phases.fetch_us);
  out.setQueuedUs(reply.phases.queued_us);
  out.setBatchedUs(reply.phases.batched_us);
  out.setSetupUs(reply.phases.setup_us);
  out.setWaitedNs(reply.phases.waited_ns);
  out.setForwardedHash(reply.forwarded_hash);
  std::vector<object> carried;
  if (reply.result.size > 0) write_payload(out.initResult(), reply.result, carried);
  if (!may_wait || !carried.empty())
    return send_flat(objects, caller, kind_of<reply_message>, message, carried);
  message.with_bytes([&](std::span<const std::byte> body) {
    objects.out().post({kind_of<reply_message>, objects.out().self(), caller, {}, body, true});
  });
}

std::uint64_t hash_of_forwarded(const value& content) {
  return XXH3_64bits(content.bytes.data(), content.bytes.size());
}

void send_token(object_table& objects, endpoint to, const token& passed) {
  flat_builder message;
  auto out = message.root<schema::Token>();
  out.setCaller(passed.installation.creator.packed());
  out.setInstallation(passed.installation.serial);
  out.setExecution(passed.execution);
  out.setSlot(passed.slot);
  out.setTimed(passed.is_timed);
  out.setFailed(passed.result.failed);
  out.setFinishedBelow(passed.finished_below);
  std::vector<object> carried;
  write_payload(out.initContent(), passed.result.content, carried);
  send_flat(objects, to, kind_of<token>, message, carried);
}

token read_token(const frame& in, std::span<const object> objects) {
  list_wire_type<token>();
  return read_flat<schema::Token>(in.body, [&](schema::Token::Reader passed, std::size_t) {
    return token{{codec<endpoint>::decode(passed.getCaller()), passed.getInstallation()},
                 passed.getExecution(),
                 passed.getSlot(),
                 passed.getTimed(),
                 {read_payload(passed.getContent(), objects), passed.getFailed()},
                 passed.getFinishedBelow()};
  });
}

reply_message read_reply(const frame& in, std::span<const object> objects) {
  list_wire_type<reply_message>();
  return read_flat<schema::Reply>(in.body, [&](schema::Reply::Reader reply, std::size_t) {
    return reply_message{reply.getSerial(),
                         static_cast<reply_status>(reply.getStatus()),
                         reply.getStartedNs(),
                         reply.getDurationNs(),
                         reply.hasResult() ? read_payload(reply.getResult(), objects) : value{},
                         {reply.getFetchUs(), reply.getQueuedUs(), reply.getBatchedUs(), 0,
                          reply.getSetupUs(), reply.getWaitedNs()},
                         reply.getForwardedHash()};
  });
}

}  // namespace troupe::detail
