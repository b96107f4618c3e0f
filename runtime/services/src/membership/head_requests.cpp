#include "services/membership/head_requests.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr auto waiting_time_max = 20s;

}  // namespace

void head_requests::set_head(node_id head) {
  if (std::exchange(head_, head) == head) return;
  for (const request& each : open_) send(each.asked);
}

void head_requests::send(const head_asked& asked) const {
  if (head_ == node_id{}) return;
  out_.post({.kind = asked.kind,
             .from = out_.self(),
             .to = service_at(head_, asked.service),
             .body = asked.body.span()});
}

void head_requests::on(endpoint, head_asked message) {
  if (!message.has_no_timeout) tick_.arm();
  send(open_.emplace_back(request{std::move(message), out_.now()}).asked);
}

void head_requests::on(endpoint, const resolved& message) {
  const auto found = std::ranges::find(open_, message.id.serial,
                                       [](const request& each) { return ticket_of(each.asked.reply); });
  if (found == open_.end()) return;
  out_.send(found->asked.reply.creator, resolved{found->asked.reply, message.result});
  open_.erase(found);
}

void head_requests::on(endpoint, const head_requests_tick&) {
  tick_.fired();
  open_.remove_if([&](const request& each) {
    if (each.asked.has_no_timeout) return false;
    if (out_.now() - each.since < waiting_time_max) return tick_.arm(), false;
    const char* const cause = head_ == node_id{}
                                  ? "it is away, and `troupe start` on its machine brings it back"
                                  : "it cannot tell whether a lost node has ended; see `troupe status`";
    refuse(out_, each.asked.reply,
           {failure_kind::timeout,
            fmt::format("the head has not answered in {} s: {}", waiting_time_max.count(), cause)});
    return true;
  });
}

}  // namespace troupe::detail
