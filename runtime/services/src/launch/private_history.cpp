#include "launch/private_history.hpp"

#include "protocol/messages/objects.hpp"

namespace troupe::detail {

void private_history::add(const event_batch& batch) {
  for (const group_totals& each : batch.groups) groups_.add(each);
  for (const call_failure& each : batch.failures) {
    if (has_room_for_failure(failures_.size(),
                             std::ranges::count(failures_, each.group, &call_failure::group) == 0))
      failures_.push_back(each);
  }
  if (batch.activity) running_.erase(batch.source);
  if (batch.activity && !batch.activity->running.empty())
    running_.emplace(batch.source, batch.activity->running);
  if (!batch.kept.empty()) list_bytes_ += lists_.emplace_back(pack(batch.kept).bytes).size();
  for (; list_bytes_ > job_event_bytes_max; lists_.pop_front(), ++lists_dropped_)
    list_bytes_ -= lists_.front().size();
  if (batch.receipt) answer(out_, batch.receipt, std::monostate{});
}

void private_history::on(endpoint, const activity_wanted& message) {
  job_activity found{.state = "running",
                     .started_ns = started_ns_,
                     .until_ns = wall_clock_ns(),
                     .cpus = cpus_,
                     .groups = groups_.all(),
                     .failures = failures_};
  for (const auto& [worker, calls] : running_)
    found.running.insert(found.running.end(), calls.begin(), calls.end());
  answer(out_, message.reply, found);
}

void private_history::on(endpoint, const events_wanted& message) {
  event_page page{.before = std::min(message.before, lists_dropped_ + std::ssize(lists_))};
  for (std::size_t bytes = 0; bytes < event_page::bytes_wanted && page.before > lists_dropped_;)
    bytes += page.lists.emplace_back(lists_[--page.before - lists_dropped_]).size();
  answer(out_, message.reply, page);
}

}  // namespace troupe::detail
