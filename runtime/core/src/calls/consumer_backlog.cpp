#include "core/calls/consumer_backlog.hpp"

#include <algorithm>

#include "core/calls/submit_queue.hpp"

namespace troupe::detail {
namespace {

/// For values that are too small for the store, and so lie in the caller.
constexpr std::uint64_t inline_bytes_allowed = std::uint64_t{32} << 20;

constexpr int links_followed_max = 8;

}  // namespace

bool consumer_backlog::feeds_backlog(const pending_call& task) {
  if (task.sent_as > 0) return false;
  const pending_call* link = &task;
  for (int followed = 0; followed < links_followed_max && link && !link->is_settled(); ++followed) {
    link = link->result->first_consumer;
    if (link && !link->is_settled() && link->queue->calls_in_backlog > 0) return true;
  }
  return false;
}

void consumer_backlog::add(pending_call& consumer) {
  if (consumer.backlog_share > 0 || consumer.is_settled()) return;
  std::uint64_t share = 0;
  for (const argument& each : consumer.arguments) {
    if (!each.awaited || each.awaited->consumers != 1 || each.awaited->run.attempts == 0) continue;
    const value& content = value_of(each);
    share += content.size * whole / (content.blob ? stored_bytes_max_ : inline_bytes_allowed);
  }
  if (share == 0) return;
  ++consumer.queue->calls_in_backlog;
  if (shares_ == 0) progressed_at_ = clock_.now();
  shares_ += consumer.backlog_share = static_cast<std::uint16_t>(std::min(share, whole));
}

void consumer_backlog::on_starved(const pending_call& first) {
  const auto may_be_held = [](const object& input) {
    return input && !input->is_resolved() && (!input->producer || input->producer->sent_as == 0);
  };
  if (std::ranges::any_of(first.arguments, may_be_held, &argument::awaited) ||
      (first.after && std::ranges::any_of(*first.after, may_be_held)))
    progressed_at_ = deadline::min();
}

bool consumer_backlog::remove(pending_call& consumer) {
  if (consumer.backlog_share == 0) return false;
  --consumer.queue->calls_in_backlog;
  const bool was_full = shares_ >= whole;
  shares_ -= std::exchange(consumer.backlog_share, 0);
  progressed_at_ = clock_.now();
  return was_full && shares_ < whole;
}

}  // namespace troupe::detail
