#include "collectives/coordinator.hpp"

#include <algorithm>

#include "collectives/causes.hpp"

namespace troupe::detail {
namespace {

class call_end_listener final : public listener {
public:
  call_end_listener(group_coordinator& coordinator, group_rank member)
      : coordinator_{coordinator}, member_{member} {}

  void on_resolved(const object& done) override {
    coordinator_.end(member_, done->result.failed
                                  ? member_failed(member_.rank, failure_in(done->result.content))
                                  : member_that(member_.rank, "has returned from its call"));
  }

private:
  group_coordinator& coordinator_;
  group_rank member_;
};

}  // namespace

std::vector<group_ticket> group_coordinator::add(int size, std::vector<object> actors) {
  const object_id id = objects_.create()->id;
  const std::size_t calls = actors.size();
  groups_.emplace(id, roster{std::vector<endpoint>(size), std::move(actors), calls});
  std::vector<group_ticket> tickets(size);
  for (int rank = 0; rank < size; ++rank)
    tickets[rank] = {id.creator.packed(), id.serial, rank, size, calls > 0};
  return tickets;
}

void group_coordinator::end_with(const group_rank& member, const object& result) {
  objects_.await(result, std::make_shared<call_end_listener>(*this, member));
}

void group_coordinator::end(const group_rank& member, const failure& cause) {
  const entry found = groups_.find(member.group);
  roster& group = found->second;
  if (group.is_formed) objects_.send(group.members[member.rank], membership_ended{member, cause});
  break_up(found, cause);
  --group.running_calls;
  erase_if_done(found);
}

void group_coordinator::on(endpoint from, const group_joined& message) {
  const auto& [id, rank] = message.member;
  const auto refuse = [&](const failure& cause) {
    objects_.send(from, membership_ended{message.member, cause});
  };
  const entry found = groups_.find(id);
  if (found == groups_.end()) return refuse({failure_kind::other, "the group has ended"});
  roster& group = found->second;
  if (group.broken) return refuse(*group.broken);
  if (group.members.at(rank))
    return refuse(member_that(rank, "has joined before, so a retried or second call cannot"));

  group.members[rank] = from;
  objects_.watch(from);
  if (std::ranges::count(group.members, endpoint{}) > 0) return;
  group.is_formed = true;
  for (int each = 0; const endpoint member : group.members)
    objects_.send(member, group_formed{{id, each++}, group.members});
  erase_if_done(found);
}

void group_coordinator::on(endpoint, const group_abandoned& message) {
  const entry found = groups_.find(message.group);
  if (found == groups_.end()) return;
  break_up(found, message.cause);
  erase_if_done(found);
}

void group_coordinator::on(endpoint from, const gone& message) {
  for (auto next = groups_.begin(); next != groups_.end();) {
    const entry found = next++;
    const std::vector<endpoint>& members = found->second.members;
    const auto dead = std::ranges::find(members, from);
    if (dead == members.end()) continue;
    break_up(found, member_died(static_cast<int>(dead - members.begin()), message));
    erase_if_done(found);
  }
}

void group_coordinator::break_up(entry group, const failure& cause) {
  auto& [id, forming] = *group;
  if (forming.is_formed || forming.broken) return;
  forming.broken = cause;
  for (int rank = 0; rank < std::ssize(forming.members); ++rank) {
    if (const endpoint member = forming.members[rank])
      objects_.send(member, membership_ended{{id, rank}, cause});
  }
}

void group_coordinator::erase_if_done(entry group) {
  const roster& each = group->second;
  if (each.running_calls == 0 && (each.is_formed || each.broken)) groups_.erase(group);
}

}  // namespace troupe::detail
