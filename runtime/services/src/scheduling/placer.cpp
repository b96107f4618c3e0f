#include "scheduling/placer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace troupe::detail {
namespace {

/// In scheduler ticks: long enough for busy submit queues to give their leases back.
constexpr int bundle_wait_limit = 4;

std::vector<resource_set> sizes_of(const group_wanted& wanted) {
  std::vector<resource_set> sizes;
  sizes.reserve(wanted.bundles.size());
  for (const demand& each : wanted.bundles) sizes.emplace_back(each);
  return sizes;
}

resource_set sum_of(const std::vector<resource_set>& sizes) {
  resource_set sum;
  for (const resource_set& each : sizes) sum += each;
  return sum;
}

std::optional<std::vector<node_id>> plan_within(const group_wanted& wanted,
                                                const std::vector<node_room>& rooms,
                                                resource_set node_room::*measure) {
  std::vector<resource_set> amounts;
  amounts.reserve(rooms.size());
  for (const node_room& each : rooms) amounts.push_back(each.*measure);
  const auto plan = plan_group(sizes_of(wanted), wanted.options.strategy, std::move(amounts));
  if (!plan) return std::nullopt;
  std::vector<node_id> nodes;
  for (const std::size_t room : *plan) nodes.push_back(rooms[room].node);
  return nodes;
}

std::optional<std::string> why_impossible(const group_wanted& wanted, const std::vector<node_room>& rooms) {
  const resource_set sum = sum_of(sizes_of(wanted));
  if (wanted.job.max_cpus > 0 && sum.cpus() > wanted.job.max_cpus)
    return fmt::format("it needs {}, and its job's --max-cpus is {:g}", sum.describe(), wanted.job.max_cpus);
  if (wanted.options.wait_for_nodes || plan_within(wanted, rooms, &node_room::total)) return std::nullopt;
  resource_set cluster;
  for (const node_room& each : rooms) cluster += each.total;
  if (!cluster.covers(sum))
    return fmt::format("it needs {}, and the cluster has {}", sum.describe(), cluster.describe(sum));
  switch (wanted.options.strategy) {
    case placement::strict_pack: return fmt::format("no single node has {}", sum.describe());
    case placement::strict_spread:
      return fmt::format("it needs {} nodes that each fit a bundle, and the cluster has {} in all",
                         wanted.bundles.size(), rooms.size());
    default: return fmt::format("the cluster has {}, but not in pieces that fit the bundles", sum.describe());
  }
}

}  // namespace

placer::placer(outbox& out) : out_{out}, objects_{out}, tick_{out, 100ms} {}

void placer::receive(const frame& in) {
  objects_.receive(in, objects_.import(in));
  dispatch<group_wanted, result_cancelled, unreferenced, lease_granted, lease_declined, lease_refused, gone,
           placer_tick>(*this, in);
  objects_.release_dropped();
}

void placer::on(endpoint from, group_wanted message) {
  objects_.watch(from);
  waiting_.push_back(std::move(message));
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
    if (const auto why = why_impossible(*each, rooms)) {
      refuse(out_, each->reply,
             {failure_kind::unschedulable, "the placement group cannot be reserved: " + *why});
      waiting_.erase(each);
    } else {
      auto nodes = plan_within(*each, rooms, &node_room::available);
      if (!nodes) nodes = plan_within(*each, rooms, &node_room::within_reach);
      if (nodes) return try_reserving(*each, std::move(*nodes));
    }
  }
  if (!waiting_.empty()) tick_.arm();
}

void placer::try_reserving(const group_wanted& wanted, std::vector<node_id> nodes) {
  attempt_ = {{++last_attempt_, std::move(nodes)}, wanted.reply, wanted.job, wanted.bundles.size()};
  for (std::size_t index = 0; index < wanted.bundles.size(); ++index) {
    demand needs = wanted.bundles[index];
    needs.bundle = name_of(last_attempt_, index);
    const endpoint scheduler = service_at(attempt_->bundles.nodes[index], port::scheduler);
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
  if (!attempt_ || message.key.submit_queue != attempt_->bundles.number || --attempt_->missing > 0) return;
  // Check the job's CPU limit only now that its count includes the bundles, so that no task can slip in.
  const object reply = objects_.expect(out_.local(port::scheduler));
  out_.send(out_.local(port::scheduler), limit_queried{reply->id, attempt_->job});
  objects_.listen(reply, [this, number = message.key.submit_queue](const object& done) {
    if (!attempt_ || attempt_->bundles.number != number) return;
    decode<bool>(done->result.content) ? give_up_attempt() : finish_attempt();
  });
}

void placer::finish_attempt() {
  const attempt done = *std::exchange(attempt_, {});
  const object group = objects_.create_managed(out_.self());
  placement_group bundles;
  for (const node_id node : done.bundles.nodes)
    bundles.push_back({to_string(node), name_of(done.bundles.number, bundles.size()), group});
  objects_.send(done.reply.creator, resolved{done.reply, {pack(bundles)}});
  reserved_.emplace(group->id, done.bundles);
  waiting_.remove_if([&](const group_wanted& each) { return each.reply == done.reply; });
  survey();
}

void placer::on(endpoint, const lease_declined& message) {
  if (attempt_ && message.key.submit_queue == attempt_->bundles.number) give_up_attempt();
}

void placer::on(endpoint from, const lease_refused& message) {
  on(from, lease_declined{message.key});
}

void placer::give_up_attempt() {
  const attempt failed = *std::exchange(attempt_, {});
  release(failed.bundles);
  // Move the group to the back, so that the other groups are tried first.
  const auto group = std::ranges::find(waiting_, failed.reply, &group_wanted::reply);
  waiting_.splice(waiting_.end(), waiting_, group);
  tick_.arm();
}

void placer::on(endpoint, const result_cancelled& message) {
  refuse_waiting_if([&](const group_wanted& each) { return each.reply == message.id; },
                    {failure_kind::cancelled, "the placement group was cancelled"});
}

void placer::on(endpoint from, const gone&) {
  if (attempt_ && from.is_service() && std::ranges::count(attempt_->bundles.nodes, from.node) > 0)
    give_up_attempt();
  refuse_waiting_if([&](const group_wanted& each) { return each.reply.creator == from; }, {});
}

void placer::refuse_waiting_if(function_ref<bool(const group_wanted&)> is_over, const failure& cause) {
  if (attempt_ && is_over(*std::ranges::find(waiting_, attempt_->reply, &group_wanted::reply)))
    give_up_attempt();
  waiting_.remove_if([&](const group_wanted& each) {
    if (is_over(each)) refuse(out_, each.reply, cause);
    return is_over(each);
  });
}

void placer::on(endpoint, const unreferenced& message) {
  if (const auto ended = reserved_.extract(message.id)) release(ended.mapped());
  survey();
}

void placer::on(endpoint, const placer_tick&) {
  tick_.fired();
  survey();
}

void placer::release(const reservation& bundles) {
  for (std::size_t index = 0; index < bundles.nodes.size(); ++index) {
    out_.send(service_at(bundles.nodes[index], port::scheduler),
              lease_withdrawn{{out_.self(), bundles.number, index}});
  }
}

std::string placer::name_of(std::uint64_t number, std::size_t index) const {
  return fmt::format("{}.{}.{}", to_string(out_.self().node), number, index);
}

}  // namespace troupe::detail
