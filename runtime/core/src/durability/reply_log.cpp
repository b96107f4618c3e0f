#include "core/durability/reply_log.hpp"

namespace troupe::detail {

void reply_log::add(kept_reply reply) {
  auto& replies = by_caller_[reply.caller];
  const std::uint64_t serial = reply.serial;
  replies.emplace_hint(replies.end(), serial, std::move(reply));
}

void reply_log::forget(endpoint caller, std::uint64_t below) {
  const auto found = by_caller_.find(caller);
  if (found == by_caller_.end()) return;
  found->second.erase(found->second.begin(), found->second.lower_bound(below));
  if (found->second.empty()) by_caller_.erase(found);
}

std::vector<kept_reply> reply_log::replies_to(const object_id& call) const {
  std::vector<kept_reply> found;
  if (const auto replies = by_caller_.find(call.creator); replies != by_caller_.end()) {
    for (auto [each, end] = replies->second.equal_range(call.serial); each != end; ++each)
      found.push_back(each->second);
  }
  return found;
}

std::vector<kept_reply> reply_log::all() const {
  std::vector<kept_reply> found;
  for (const auto& [caller, replies] : by_caller_) {
    for (const auto& [serial, reply] : replies) found.push_back(reply);
  }
  return found;
}

}  // namespace troupe::detail
