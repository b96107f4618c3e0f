#include "applications/alias_table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace troupe::detail {
namespace {

const deployment_placed* named_in(const version& current, const std::string& name) {
  if (name.empty() && !current.offer.deployments.empty())
    return &current.news_of(current.offer.deployments.back());
  const auto found = std::ranges::find(current.offer.deployments, name, &route_part::name);
  return found == current.offer.deployments.end() ? nullptr : &current.news_of(*found);
}

}  // namespace

void alias_table::answer(const alias_wanted& message, const version& current) {
  const deployment_placed* const target = named_in(current, message.deployment);
  if (!target) {
    std::vector<std::string> names(current.offer.deployments.size());
    std::ranges::transform(current.offer.deployments, names.begin(), &route_part::name);
    return refuse(
        out_, message.reply,
        {failure_kind::input, fmt::format("'{}' has no deployment named '{}'; it has: {}", message.name,
                                          message.deployment, fmt::join(names, ", "))});
  }
  auto found = std::ranges::find_if(aliases_, [&](const auto& each) {
    return each.second.application == message.name && each.second.name == message.deployment;
  });
  if (found == aliases_.end()) {
    const auto part = std::ranges::find(current.offer.deployments, target->id,
                                        [](const route_part& each) { return each.held->id; });
    const object made = objects_.create_managed(
        out_.self(), part == current.offer.deployments.end() ? group_id{} : part->held->made_by);
    found = aliases_.emplace(made->id, alias{made, message.name, message.deployment, *target}).first;
  }
  objects_.send(message.reply.creator,
                resolved{message.reply, {pack(deployment_alias{target->label, found->second.self})}});
}

void alias_table::settle(version_finder current_of) {
  for (auto next = aliases_.begin(); next != aliases_.end();) {
    const auto found = next++;
    alias& each = found->second;
    const version* const current = current_of(each.application);
    const deployment_placed* const target = current ? named_in(*current, each.name) : nullptr;
    if (target && target->id == each.target.id && !target->death == !each.target.death) continue;
    for (const endpoint follower : each.followers)
      out_.send(manager_of(each.target.id), load_reported{each.target.id, follower});
    const failure death{failure_kind::actor_died,
                        fmt::format("'{}' no longer has a deployment '{}'", each.application, each.name)};
    each.target = target ? *target : deployment_placed{.death = death};
    announce(each, each.followers);
    if (!target) aliases_.erase(found);
  }
}

void alias_table::on_news(const deployment_placed& news) {
  for (auto& [id, each] : aliases_) {
    if (each.target.id != news.id) continue;
    each.target = news;
    announce(each, each.followers);
  }
}

void alias_table::announce(const alias& changed, const std::set<endpoint>& followers) const {
  deployment_placed news = changed.target;
  // The alias outlives a deployment, since an update may bring another.
  if (news.id && news.death) {
    news.outage = std::exchange(news.death, std::nullopt);
    news.replicas.clear();
  }
  news.id = changed.self->id;
  for (const endpoint follower : followers) out_.send(follower, news);
}

void alias_table::on(endpoint from, const actor_followed& message) {
  const auto found = aliases_.find(message.id);
  if (found == aliases_.end()) return answer_for_the_dead(out_, from, message);
  if (!message.following) {
    found->second.followers.erase(from);
    return on(from, load_reported{message.id, from});
  }
  found->second.followers.insert(from);
  objects_.watch(from);
  announce(found->second, {from});
}

void alias_table::on(endpoint from, const gone&) {
  for (auto& [id, each] : aliases_) each.followers.erase(from);
}

}  // namespace troupe::detail
