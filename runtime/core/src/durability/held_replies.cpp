#include "core/durability/held_replies.hpp"

namespace troupe::detail {

held_replies::held_replies(object_table& objects, endpoint keeper, durability_begun terms)
    : objects_{objects}, keeper_{keeper}, terms_{std::move(terms)} {
  for (kept_reply& each : std::exchange(terms_.replies, {})) earlier_.add(std::move(each));
}

std::vector<kept_reply> held_replies::on_call(endpoint caller, const call_header& header) {
  received_[caller] = header.answered_below;
  earlier_.forget(caller, header.answered_below);
  return earlier_.replies_to({caller, header.serial});
}

void held_replies::hold(endpoint caller, std::vector<reply_message> replies, std::optional<value> state) {
  for (reply_message& each : replies) {
    waiting_bytes_ += each.result.size;
    waiting_.emplace_back(caller, std::move(each));
  }
  if (state) state_ = std::move(state);
  if (saving_.empty()) save();
}

std::vector<held_replies::addressed_reply> held_replies::on_kept() {
  std::vector<addressed_reply> safe = std::exchange(saving_, {});
  if (!waiting_.empty()) save();
  return safe;
}

bool held_replies::is_full() const {
  constexpr std::size_t waiting_bytes_max = std::size_t{16} << 20;
  return waiting_bytes_ > waiting_bytes_max;
}

void held_replies::save() {
  saving_.swap(waiting_);
  waiting_bytes_ = 0;
  progress_made news{terms_.actor, std::exchange(state_, {})};
  news.replies.reserve(saving_.size());
  for (const auto& [caller, reply] : saving_) {
    // The keeper's own call is the constructor, which each worker runs anew.
    if (caller != keeper_) news.replies.push_back({caller, reply.serial, reply.status, reply.result});
  }
  for (const auto& [caller, below] : std::exchange(received_, {}))
    news.received.push_back({terms_.actor, caller, below});
  objects_.send(keeper_, news);
}

}  // namespace troupe::detail
