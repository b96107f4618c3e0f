#include "scheduling/placer.hpp"

#include <algorithm>

#include "scheduling/bundle_id.hpp"

namespace troupe::detail {
namespace {

/// In scheduler ticks: long enough for busy submit queues to give their leases back.
constexpr int bundle_wait_limit = 4;

}  // namespace

placer::placer(outbox& out) : out_{out}, objects_{out}, tick_{out, 100ms} {}

void placer::receive(const frame& in) {
  objects_.receive(in, objects_.import(in));
  dispatch<group_wanted, groups_wanted, unmet_wanted, group_removed, result_cancelled, unreferenced,
           lease_granted, lease_declined, lease_refused, bundles_recalled, gone, placer_tick, bundle_queried,
           lease_withdrawn, wait_probed, cause_wanted>(*this, in);
  objects_.release_dropped();
}

void placer::on(endpoint from, group_wanted message) {
  objects_.watch(from);
  objects_.watch(message.job.program);
  group_state& group = groups_.emplace(++last_group_, group_state{std::move(message)}).first->second;
  group.wanted_at = out_.now();
  if (!group.wanted.key.empty()) group.held = objects_.create_managed(out_.self());
  waiting_.push_back(last_group_);
  survey();
}

void placer::survey() {
  if (waiting_.empty() || attempt_ || std::exchange(is_surveying_, true)) return;
  const object reply = objects_.expect(out_.local(port::scheduler));
  out_.send(out_.local(port::scheduler), members_wanted{reply->id});
  objects_.listen(
      reply, [this](const object& done) { ask_rooms(decode<std::vector<member>>(done->result.content)); });
}

void placer::ask_rooms(const std::vector<member>& members) {
  growth_ = members.front().growth;
  const auto rooms = std::make_shared<std::vector<node_room>>(members.size());
  const auto missing = std::make_shared<std::size_t>(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    const endpoint scheduler = service_at(members[i].id, port::scheduler);
    const object reply = objects_.expect(scheduler);
    out_.send(scheduler, room_wanted{reply->id});
    objects_.listen(reply, [this, rooms, missing, i](const object& done) {
      if (!done->result.failed) (*rooms)[i] = decode<node_room>(done->result.content);
      if (--*missing > 0) return;
      std::erase_if(*rooms, [](const node_room& each) { return each.node == node_id{}; });
      plan(*rooms);
    });
  }
}

void placer::plan(const std::vector<node_room>& rooms) {
  is_surveying_ = false;
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto each = next++;
    const group_state& group = groups_.at(*each);
    if (group.id && group.unplaced().empty()) {
      waiting_.erase(each);
    } else if (const auto why = group.why_impossible(rooms, growth_)) {
      refuse(out_, group.wanted.reply,
             {failure_kind::unschedulable, "the placement group cannot be reserved: " + *why});
      groups_.erase(*each);
      answer_queries(*each);
      waiting_.erase(each);
    } else {
      auto nodes = group.plan_within(rooms, &node_room::available);
      if (!nodes) nodes = group.plan_within(rooms, &node_room::within_reach);
      if (nodes) return try_reserving(*each, std::move(*nodes));
    }
  }
  if (!waiting_.empty()) tick_.arm();
}

void placer::try_reserving(std::uint64_t number, group_state::plan nodes) {
  const group_wanted& wanted = groups_.at(number).wanted;
  const std::size_t count = nodes.size();
  attempt_ = {++last_attempt_, number, std::move(nodes), count};
  for (const auto& [index, node] : attempt_->nodes) {
    demand needs = wanted.bundles[index];
    needs.bundle = bundle_id{out_.self(), number, index}.name();
    const endpoint scheduler = service_at(node, port::scheduler);
    objects_.watch(scheduler);
    // The greatest depth puts the bundle ahead of its job's tasks.
    out_.send(scheduler, lease_wanted{{out_.self(), last_attempt_, index},
                                      wanted.job,
                                      needs,
                                      UINT32_MAX,
                                      lease_purpose::bundle,
                                      "a placement group",
                                      bundle_wait_limit});
  }
}

void placer::on(endpoint, const lease_granted& message) {
  if (!attempt_ || message.key.submit_queue != attempt_->number || --attempt_->missing > 0) return;
  const group_state& group = groups_.at(attempt_->group);
  job_terms job = group.wanted.job;
  // A leaving bundle is in two places for now, and counts once.
  for (const auto& [index, node] : attempt_->nodes) {
    if (job.max_cpus > 0 && group.bundles[index].is_reserved)
      job.max_cpus += group.wanted.bundles[index].cpus;
  }
  // Check the job's CPU limit only now that its count includes the bundles, so that no task can slip in.
  const object reply = objects_.expect(out_.local(port::scheduler));
  out_.send(out_.local(port::scheduler), limit_queried{reply->id, job});
  objects_.listen(reply, [this, number = attempt_->number](const object& done) {
    if (!attempt_ || attempt_->number != number) return;
    decode<bool>(done->result.content) ? give_up_attempt() : finish_attempt();
  });
}

void placer::finish_attempt() {
  const attempt done = std::move(*attempt_);
  attempt_.reset();
  group_state& group = groups_.at(done.group);
  for (const auto& [index, node] : done.nodes)
    release(std::exchange(group.bundles[index], {node, {out_.self(), done.number, index}, true}));
  if (!group.id) {
    const object reference = group.held ? group.held : objects_.create_managed(out_.self());
    group.id = reference->id;
    group.waited = out_.now() - group.wanted_at;
    if (!group.wanted.is_kept) group.held = {};
    objects_.send(group.wanted.reply.creator,
                  resolved{group.wanted.reply, {pack(bundles_of(done.group, reference))}});
  }
  if (group.unplaced().empty()) waiting_.remove(done.group);
  answer_queries(done.group);
  survey();
}

void placer::on(endpoint, const lease_declined& message) {
  if (attempt_ && message.key.submit_queue == attempt_->number) give_up_attempt();
}

void placer::on(endpoint from, const lease_refused& message) {
  on(from, lease_declined{message.key});
}

void placer::give_up_attempt() {
  const attempt failed = std::move(*attempt_);
  attempt_.reset();
  for (const auto& [index, node] : failed.nodes) release({node, {out_.self(), failed.number, index}, true});
  ++groups_.at(failed.group).attempts;
  // Move the group to the back, so that the other groups are tried first.
  waiting_.splice(waiting_.end(), waiting_, std::ranges::find(waiting_, failed.group));
  tick_.arm();
}

void placer::on(endpoint from, const bundles_recalled& message) {
  disturb(from.node, [&](group_state::bundle& each) { each.is_leaving = message.is_draining; });
}

void placer::on(endpoint from, const gone&) {
  std::erase_if(queries_, [&](const auto& each) { return each.second.first == from; });
  if (from.is_service()) disturb(from.node, [](group_state::bundle& each) { each.is_reserved = false; });
  end_if(
      [&](const group_state& each) {
        return each.wanted.job.program == from || (!each.id && each.wanted.reply.creator == from);
      },
      {failure_kind::cancelled, "the job has ended"});
}

void placer::disturb(node_id node, function_ref<void(group_state::bundle&)> change) {
  const auto goes_there = [&](const auto& each) { return each.second == node; };
  if (attempt_ && std::ranges::any_of(attempt_->nodes, goes_there)) give_up_attempt();
  for (auto& [number, group] : groups_) {
    bool is_disturbed = false;
    for (group_state::bundle& each : group.bundles) {
      if (!each.is_reserved || each.node != node) continue;
      change(each);
      is_disturbed = true;
    }
    // A group that is in use goes before those that are new.
    if (is_disturbed && std::ranges::count(waiting_, number) == 0) {
      waiting_.push_front(number);
      ++group.attempts;
    }
  }
  survey();
}

void placer::on(endpoint, const result_cancelled& message) {
  end_if([&](const group_state& each) { return !each.id && each.wanted.reply == message.id; },
         {failure_kind::cancelled, "the placement group was cancelled"});
}

void placer::on(endpoint, const unreferenced& message) {
  end_if([&](const group_state& each) { return each.id == message.id; });
  survey();
}

void placer::on(endpoint, const group_removed& message) {
  const auto is_meant = [&](const group_state& each) { return each.wanted.key == message.key; };
  for (const auto& [number, group] : groups_) {
    for (std::size_t index = 0; is_meant(group) && index < group.bundles.size(); ++index) {
      if (!group.bundles[index].is_reserved) continue;
      // Closed first, so that a retry of what is killed does not get in again.
      release(group.bundles[index]);
      out_.send(service_at(group.bundles[index].node, port::scheduler),
                bundle_cleared{bundle_id{out_.self(), number, index}.name()});
      groups_.at(number).bundles[index].is_reserved = false;
    }
  }
  end_if(is_meant, {failure_kind::unschedulable, "the placement group has been removed"});
  answer(out_, message.reply, std::monostate{});
  survey();
}

void placer::end_if(function_ref<bool(const group_state&)> is_over, const failure& cause) {
  if (attempt_ && is_over(groups_.at(attempt_->group))) give_up_attempt();
  std::vector<std::uint64_t> ended;
  std::erase_if(groups_, [&](const auto& each) {
    const auto& [number, group] = each;
    if (!is_over(group)) return false;
    if (!group.id) refuse(out_, group.wanted.reply, cause);
    for (const group_state::bundle& held : group.bundles) release(held);
    waiting_.remove(number);
    ended.push_back(number);
    return true;
  });
  for (const std::uint64_t number : ended) answer_queries(number);
}

void placer::on(endpoint, const placer_tick&) {
  tick_.fired();
  survey();
}

void placer::release(const group_state::bundle& held) {
  if (held.is_reserved) out_.send(service_at(held.node, port::scheduler), lease_withdrawn{held.lease});
}

}  // namespace troupe::detail
