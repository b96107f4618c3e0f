// Draining a node. Its drain target fetches each blob like any reader, and then becomes its home.

#include "store/store.hpp"

namespace troupe::detail {

void store::on(endpoint, const handover_wanted& message) {
  // The drain target answers the asker itself.
  blobs_handed_over handed{message.reply};
  for (const auto& [id, each] : blobs_) {
    if (is_home(each) && each.referenced && !each.writer) handed.sizes.emplace_back(id, each.size);
  }
  handover_ = message;
  out_.send(service_at(message.drain_target, port::store), watch{});
  out_.send(service_at(message.drain_target, port::store), handed);
}

void store::give_up_handovers_with(node_id lost) {
  const failure cause{failure_kind::object_lost, "node " + to_string(lost) + " has gone"};
  if (handover_.drain_target == lost) refuse(out_, std::exchange(handover_, {}).reply, cause);
  if (takeover_ && takeover_->from.node == lost) refuse(out_, std::exchange(takeover_, {})->reply, cause);
}

void store::on(endpoint from, const blobs_handed_over& message) {
  if (takeover_) return refuse(out_, message.reply, {failure_kind::overloaded, drain_target_is_busy});
  takeover_ = {message.reply, from, {message.sizes.begin(), message.sizes.end()}};
  out_.send(from, watch{});
}

void store::advance_takeover() {
  auto& [reply, from, to_fetch, is_fetching] = *takeover_;
  for (; reply && !to_fetch.empty(); to_fetch.pop_front(), is_fetching = false) {
    const auto [id, size] = to_fetch.front();
    const auto [found, is_new] = blobs_.try_emplace(id);
    blob& arriving = found->second;
    if (is_new && is_fetching) {
      blobs_.erase(found);
      continue;
    }
    is_fetching = true;
    if (is_new) {
      arriving.home = from;
      arriving.size = size;
      queue_for_room(found);
      if (!blobs_.contains(id)) continue;
    }
    if (is_home(arriving)) continue;
    if (!arriving.complete) return;
    unlist(arriving);
    arriving.home = out_.self();
    if (arriving.pins.empty()) put_to_rest(found);
  }
  if (reply) answer(out_, reply, std::monostate{});
  takeover_.reset();
}

void store::follow_to_drain_target(entry moved, node_id drain_target) {
  blob& wanted = moved->second;
  wanted.home = service_at(drain_target, port::store);
  out_.send(wanted.home, watch{});
  if (wanted.offset) start_fetch(moved, wanted.home);
}

}  // namespace troupe::detail
