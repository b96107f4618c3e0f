#include "cluster.hpp"

#include "protocol/messages/store.hpp"

namespace troupe::simulation {

cluster::cluster(world& time, const std::vector<member>& members, workload& user_code,
                 std::filesystem::path database)
    : sockets{time},
      world_{time},
      user_code_{user_code},
      database_{std::move(database)},
      traffic_(members.size()) {
  nodes_.reserve(members.size());
  for (const member& each : members) nodes_.push_back(std::make_unique<node>(*this, each));
  for (const auto& from : nodes_) {
    for (const auto& to : nodes_) {
      if (from != to) from->routes().on_node_linked(to->id());
    }
  }
  // They join in order, so that the head is the first member.
  const endpoint membership = service_at(head().id(), port::membership);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const object_id unread{service_at(members[i].id, port::head_caller), 1};
    nodes_[i]->routes().tell(port::membership_agent, head_linked{head().id(), true});
    nodes_[i]->routes().send(unread.creator, membership, join_wanted{unread, members[i]});
    nodes_[i]->routes().send(unread.creator, membership, join_finished{unread});
    while (world_.step()) {
    }
  }
}

cluster::link& cluster::link_between(node_id from, node_id to) {
  const auto [found, is_new] = links_.try_emplace({from, to});
  if (is_new) {
    const auto arrive = [&to = at(to)](const frame& in) { to.routes().route(in); };
    found->second = {{arrive, world_.about(200us)}, {arrive, world_.about(200us)}};
  }
  return found->second;
}

bool cluster::is_linked(node_id from, node_id to) const {
  const auto found = links_.find({from, to});
  return found == links_.end() || !found->second.is_broken;
}

void cluster::send(node_id from, const frame& out) {
  for (const node_id each : {from, out.to.node}) ++traffic_.at(static_cast<std::size_t>(each) - 1);
  link& way = link_between(from, out.to.node);
  // Chunks take the link too while their stream is being opened.
  if (!way.is_broken) world_.send(is_bulk(out) && !world_.one_in(4) ? way.bulk : way.wire, out);
}

void cluster::break_link(node& a, node& b) {
  for (const auto& [from, to] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
    link& way = link_between(from->id(), to->id());
    if (std::exchange(way.is_broken, true)) continue;
    for (queue* each : {&way.wire, &way.bulk}) each->frames.resize(world_.below(each->frames.size() + 1));
    // A closed socket is noticed at once, and a silent one when its heartbeats have failed.
    world_.after(world_.one_in(4) ? duration{4s} : world_.about(1ms), [&way, from = from, to = to] {
      way.wire.drain();
      to->routes().on_node_lost(from->id());
    });
  }
}

void cluster::crash(node& victim) {
  victim.crash();
  for (const auto& other : nodes_) {
    if (other.get() != &victim) break_link(victim, *other);
  }
}

void cluster::partition(const std::vector<node*>& minority) {
  for (node* inside : minority) {
    for (const auto& outside : nodes_) {
      if (std::ranges::count(minority, outside.get()) > 0) continue;
      world_.after(world_.about(1ms), [this, inside, &outside] { break_link(*inside, *outside); });
    }
  }
}

}  // namespace troupe::simulation
