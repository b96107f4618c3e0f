#include "head/membership.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace troupe::detail {
namespace {

constexpr std::ptrdiff_t dead_remembered_max = 100;

}  // namespace

void membership::receive(const frame& in) {
  dispatch<join_wanted, member_queried, join_finished, status_wanted, gone>(*this, in);
}

void membership::on(endpoint from, const join_wanted& message) {
  if (find(from.node))
    return refuse(out_, message.reply,
                  {failure_kind::other, "another node drew the same id: start this one again"});
  std::vector<member> earlier;
  for (const entry& each : entries_) {
    if (each.now != stage::dead) earlier.push_back(each.node);
  }
  entries_.push_back({message.self});
  out_.send(from, watch{});
  answer(out_, message.reply, earlier);
}

void membership::on(endpoint, const member_queried& message) {
  const entry* const found = find(message.node);
  answer(out_, message.reply, found && found->now != stage::dead);
}

void membership::on(endpoint from, const join_finished& message) {
  entry* const joined = find(from.node);
  if (!joined || joined->now != stage::linking) return;
  joined->now = stage::alive;
  spdlog::info("node {} at {} joined", to_string(from.node), joined->node.address);
  announce();
  answer(out_, message.reply, std::monostate{});
}

void membership::on(endpoint, const status_wanted& message) {
  std::vector<member_status> nodes;
  for (const entry& each : entries_) {
    if (each.now != stage::linking) nodes.push_back({each.node, each.now == stage::alive});
  }
  answer(out_, message.reply, nodes);
}

void membership::on(endpoint from, const gone&) {
  entry* const lost = find(from.node);
  if (!lost) return;
  lost->now = stage::dead;
  spdlog::warn("node {} at {} has gone", to_string(from.node), lost->node.address);
  if (std::ranges::count(entries_, stage::dead, &entry::now) > dead_remembered_max) {
    entries_.erase(std::ranges::find(entries_, stage::dead, &entry::now));
  }
  announce();
}

membership::entry* membership::find(node_id node) {
  const auto found = std::ranges::find(entries_, node, [](const entry& each) { return each.node.id; });
  return found == entries_.end() ? nullptr : &*found;
}

void membership::announce() {
  members_changed news;
  for (const entry& each : entries_) {
    if (each.now == stage::alive) news.members.push_back(each.node);
  }
  for (const member& each : news.members) out_.send(service_at(each.id, port::scheduler), news);
}

}  // namespace troupe::detail
