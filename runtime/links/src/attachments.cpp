#include "attachments.hpp"

#include <fmt/core.h>

#include "protocol/messages/launch.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr std::size_t attachments_max = 256;
/// Whoever replaced the credentials has the new ones, and dials again.
constexpr std::chrono::seconds time_for_new_credentials{3};
constexpr int own_greeting_wait_ms = 10'000;

}  // namespace

void attachments::receive(const frame& in) {
  dispatch<tunnel_piece, attachment_wanted, attachment_awaited, gone, attachments_ended, attachments_tick>(
      *this, in);
  if (!by_token_.empty()) tick_.arm();
}

attachments::attachment attachments::connect(const std::string& owner) const {
  if (by_token_.size() == attachments_max)
    throw error{
        fmt::format("the head has {} programs attached from other machines already", attachments_max)};
  auto link = channel::connect(out_.local(port::router), {});
  descriptor store;
  const auto said = link ? receive_greeting(link->socket(), store, own_greeting_wait_ms) : std::nullopt;
  if (!said || !said->who) throw error{fmt::format("the head {}", lacks_descriptors)};
  const auto name_owner = [owner](const frame& in, frame_handler to_node, frame_handler) {
    if (in.kind != kind_of<job_opened>) return false;
    auto opened = unpack<job_opened>(in);
    opened.pid = 0;
    opened.code.owner = owner;
    to_node({in.kind, in.from, in.to, {}, pack(opened).bytes.span()});
    return true;
  };
  return {said->who, std::make_unique<tunnel_end>(tunnel_end::side::node, std::move(link), std::move(store),
                                                  name_owner)};
}

void attachments::on(endpoint from, const attachment_wanted& message) {
  respond(out_, message.reply, [&] {
    if (message.is_new && !by_token_.contains(message.token))
      by_token_.emplace(message.token, connect(identity_at_(from.node).name));
    const auto found = by_token_.find(message.token);
    if (found == by_token_.end()) throw input_error{"the head no longer has this program's job"};
    attachment& own = found->second;
    own.bridge = from;
    own.holder = identity_at_(from.node);
    own.expires = never;
    out_.send(from, watch{});
    own.end->resume(message.received,
                    [&out = out_, from](const tunnel_piece& piece) { out.send(from, piece); });
    return attachment_granted{own.program, own.end->store_bytes(), own.end->received()};
  });
}

void attachments::on(endpoint, const attachment_awaited& message) {
  const auto found = by_token_.find(message.token);
  if (found == by_token_.end()) return answer(out_, message.reply, std::monostate{});
  found->second.awaited_by = message.reply;
}

void attachments::on(endpoint, const tunnel_piece& message) {
  const auto found = by_token_.find(message.token);
  if (found == by_token_.end()) return;
  found->second.end->receive(message);
}

void attachments::on(endpoint from, const gone&) {
  for (auto& [token, each] : by_token_) {
    if (each.bridge == from) each.expires = out_.now() + attachment_grace;
  }
}

void attachments::on(endpoint, const attachments_tick&) {
  tick_.fired();
  for (auto& [token, each] : by_token_) {
    if (each.expires != never && is_shut_out(each.holder))
      each.expires = std::min(each.expires, out_.now() + time_for_new_credentials);
  }
  end_those_that_are_over();
}

bool attachments::is_shut_out(const credential_identity& holder) const try {
  return is_revoked(holder.serial) || holder.generation < identity_of(credentials_).generation;
} catch (const error&) {
  return false;
}

void attachments::on(endpoint, const attachments_ended& message) {
  if (by_token_.empty()) return answer(out_, message.reply, std::monostate{});
  for (auto& [token, each] : by_token_) each.expires = {};
  end_those_that_are_over();
  out_.remind(std::chrono::milliseconds{300}, attachments_ended{message.reply});
}

void attachments::end_those_that_are_over() {
  std::erase_if(by_token_, [&](const auto& entry) {
    const attachment& each = entry.second;
    // A closed end hangs up once the node has read its last frames.
    if (!each.end->has_hung_up() && each.expires > out_.now()) return false;
    if (each.awaited_by) answer(out_, each.awaited_by, std::monostate{});
    return true;
  });
}

}  // namespace troupe::detail
