#pragma once

#include <map>

#include "protocol/messages/head.hpp"

namespace troupe::detail {

struct relay_overdue {
  std::uint64_t ticket = 0;
};

/// Relays an admin client's requests to the other nodes, so that the client needs to reach only the head.
class relay final : public service {
public:
  explicit relay(outbox& out) : out_{out} {}

  void receive(const frame& in) override {
    dispatch<request_relayed, resolved, gone, relay_overdue>(*this, in);
  }

  void on(endpoint, const request_relayed& message) {
    open_.emplace(message.ticket, request{message.reply, message.to});
    out_.send(message.to, watch{});
    out_.post({.kind = message.kind, .from = out_.self(), .to = message.to, .body = message.body.span()});
    if (message.wait_limit) out_.remind(*message.wait_limit, relay_overdue{message.ticket});
  }

  void on(endpoint, const relay_overdue& message) {
    if (const auto asked = open_.extract(message.ticket))
      refuse(out_, asked.mapped().reply,
             {failure_kind::timeout, to_string(asked.mapped().to) + " does not answer"});
  }

  void on(endpoint, const resolved& message) {
    const auto asked = open_.extract(message.id.serial);
    if (asked) out_.send(asked.mapped().reply.creator, resolved{asked.mapped().reply, message.result});
  }

  void on(endpoint from, const gone&) {
    std::erase_if(open_, [&](const auto& each) {
      if (each.second.to != from) return false;
      refuse(out_, each.second.reply,
             {failure_kind::object_lost, "node " + to_string(from.node) + " has gone"});
      return true;
    });
  }

private:
  struct request {
    object_id reply;
    endpoint to;
  };

  outbox& out_;
  std::map<std::uint64_t, request> open_;
};

}  // namespace troupe::detail
