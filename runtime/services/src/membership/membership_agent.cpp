#include "services/membership/membership_agent.hpp"

#include <spdlog/spdlog.h>

namespace troupe::detail {

membership_agent::membership_agent(outbox& out, node_id head, environment_hooks* links)
    : out_{out}, links_{links}, known_{head}, dialled_{head}, requests_{out}, fencing_lease_{out, known_} {
  requests_.set_head(head);
}

void membership_agent::receive(const frame& in) {
  dispatch<resolved, head_requests_tick>(requests_, in);
  dispatch<fencing_lease_queried, fencing_lease_confirmed, fencing_lease_tick, fencing_lease_wanted,
           fencing_lease_released, gone>(fencing_lease_, in);
  dispatch<head_asked, member_list_changed, link_lost, head_linked, node_dismissed, names_frozen>(*this, in);
}

void membership_agent::on(endpoint from, member_list_changed message) {
  if (from.node != dialled_) return;
  auto& [present, absent] = message.members;
  if (message.is_whole) {
    for (const member& each : present) known_.members.erase(each.id);
    absent.assign(known_.members.begin(), known_.members.end());
    set_head(from.node);
  }
  links_->revoke(message.revoked);
  for (const auto& [node, drain_target] : message.drain_targets)
    links_->name_drain_target(node, drain_target);
  for (const node_id each : absent) {
    known_.members.erase(each);
    links_->cut(each);
  }
  std::erase_if(present, [&](const member& each) {
    known_.members.insert(each.id);
    if (links_->is_linked(each.id)) return false;
    report_missing(each.id);
    return true;
  });
  out_.send(out_.local(port::scheduler), message.members);
  out_.send(from, member_list_seen{message.generation});
}

void membership_agent::report_missing(node_id node) {
  // A broken link to or from the head needs no report: the head sees it, and waits for members to dial.
  if (known_.head == node_id{} || known_.head == out_.self().node) return;
  links_->cut(node);
  out_.send(service_at(known_.head, port::membership), link_missing{node});
}

void membership_agent::on(endpoint, const link_lost& message) {
  const bool is_member = known_.members.contains(message.node);
  if (is_member) out_.send(out_.local(port::scheduler), members_changed{.absent = {message.node}});
  if (message.node == dialled_) {
    spdlog::warn("the head has gone");
    set_head(dialled_ = {});
    links_->reconnect_to_head();
  } else if (is_member) {
    report_missing(message.node);
  }
}

void membership_agent::on(endpoint, const head_linked& message) {
  if (!links_->is_linked(message.node)) return links_->reconnect_to_head();
  dialled_ = message.node;
  if (!message.is_first) out_.send(service_at(dialled_, port::membership), return_wanted{});
}

void membership_agent::set_head(node_id head) {
  if (std::exchange(known_.head, head) == head) return;
  if (head != node_id{}) spdlog::info("the head is node {}", to_string(head));
  requests_.set_head(head);
  out_.send(out_.local(port::launcher), head_changed{head != node_id{}});
}

void membership_agent::on(endpoint, const node_dismissed& message) {
  links_->end_node(message.may_start_anew);
}

void membership_agent::on(endpoint from, head_asked message) {
  if (!are_names_frozen_ || message.service != port::registry) requests_.on(from, std::move(message));
}

void membership_agent::on(endpoint, const names_frozen&) {
  are_names_frozen_ = true;
}

}  // namespace troupe::detail
