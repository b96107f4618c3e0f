#include "collectives/process_groups.hpp"

#include <map>
#include <mutex>
#include <set>

#include "collectives/causes.hpp"
#include "worker/loop_client.hpp"

namespace troupe::detail {

process_groups::process_groups() {
  struct subscriptions {
    std::mutex mutex;
    std::map<endpoint, std::weak_ptr<tables>> owned_by_sessions;
  };
  static auto& known = *new subscriptions;

  const std::lock_guard lock{known.mutex};
  tables_ = known.owned_by_sessions[process_->self()].lock();
  if (tables_) return;
  process_->with_caller([&](caller& calls) {
    tables_ = std::make_shared<tables>(
        tables{group_coordinator{calls.objects()}, group_mailboxes{calls.objects()}});
  });
  loop_client{}.subscribe([all = tables_](const frame& in, const std::vector<object>& objects) {
    if (in.kind == kind_of<gone>) {
      dispatch<gone>(all->coordinator, in);
      dispatch<gone>(all->mailboxes, in);
      return false;
    }
    return dispatch<round_sent, group_formed, membership_ended, member_left>(all->mailboxes, in, objects) ||
           dispatch<group_joined, group_abandoned>(all->coordinator, in);
  });
  std::erase_if(known.owned_by_sessions, [](const auto& each) { return each.second.expired(); });
  known.owned_by_sessions[process_->self()] = tables_;
}

void process_groups::with(function_ref<void(tables&)> use) const {
  process_->with_caller([&](caller&) { use(*tables_); });
}

std::vector<object> call_group(const std::vector<object>& actors,
                               function_ref<object(const group_ticket&)> start) {
  if (actors.empty()) throw input_error{"a pool needs at least one actor"};
  if (std::set(actors.begin(), actors.end()).size() < actors.size())
    throw input_error{"the pool has the same actor twice, which would wait for itself"};
  const process_groups groups;
  std::vector<group_ticket> tickets;
  groups.with([&](auto& all) { tickets = all.coordinator.add(static_cast<int>(actors.size()), actors); });

  std::vector<object> results;
  try {
    for (const group_ticket& ticket : tickets) {
      const object result = start(ticket);
      current_process()->require_own(result);
      groups.with([&](auto& all) { all.coordinator.end_with(rank_of(ticket), result); });
      results.push_back(result);
    }
  } catch (...) {
    groups.with([&](auto& all) {
      for (const group_ticket& ticket : std::span{tickets}.subspan(results.size()))
        all.coordinator.end(rank_of(ticket), member_that(ticket.rank, "could not be called"));
    });
    throw;
  }
  return results;
}

std::vector<group_ticket> new_group(int size) {
  if (size < 1) throw input_error{fmt::format("a group needs at least one member, not {}", size)};
  std::vector<group_ticket> tickets;
  process_groups{}.with([&](auto& all) { tickets = all.coordinator.add(size, {}); });
  return tickets;
}

}  // namespace troupe::detail
