#include "node_link.hpp"

#include <fmt/format.h>

#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr int greeting_wait_ms = 10'000;

}  // namespace

admission greet_node(node_id node, endpoint as) {
  admission granted{
      .self = {}, .to_node = channel::connect(service_at(node, port::router), as), .store_memory = {}};
  const auto said = granted.to_node
                        ? receive_greeting(granted.to_node->socket(), granted.store_memory, greeting_wait_ms)
                        : std::nullopt;
  if (!said) throw error{fmt::format("node {} does not answer on this machine", to_string(node))};
  if (said->version != protocol_version) {
    throw error{fmt::format(
        "this program speaks troupe's protocol version {:08x}, and node {} speaks version {:08x}: "
        "build the program against the troupe that the cluster runs",
        protocol_version, to_string(node), said->version)};
  }
  if (!said->who) throw overloaded_error{fmt::format("node {} {}", to_string(node), lacks_descriptors)};
  granted.self = said->who;
  granted.socket = granted.to_node->socket().duplicate();
  return granted;
}

node_link::node_link(endpoint self, std::unique_ptr<channel> to_node, channel_multiplexer& channels)
    : self_{self}, channels_{channels} {
  channels_.add(local(port::router), std::move(to_node));
  if (self_.is_worker()) channels_.listen_as(self_);
}

void node_link::post(const frame& out) {
  if (channel* const link = route(out)) link->send(out);
}

channel* node_link::route(const frame& out) {
  const bool is_neighbour = out.to.node == self_.node && !out.to.is_service() && out.to != self_;
  if (is_neighbour && out.kind != kind_of<watch> && !indirect_.contains(out.to)) {
    if (channel* const direct = channels_.find(out.to)) return direct;
    try {
      if (auto opened = out.to.is_worker() ? channel::connect(out.to, self_) : nullptr) {
        return &channels_.add(out.to, std::move(opened));
      }
    } catch (const error&) {
      // Out of descriptors, most likely. The node can relay.
    }
    indirect_.insert(out.to);
  }
  return channels_.find(local(port::router));
}

void node_link::post_after(std::chrono::milliseconds delay, const frame& out) {
  timers_.emplace(steady::now() + delay, copy_frame(out));
}

void node_link::fire_timers(frame_handler deliver) {
  while (!timers_.empty() && next_timer() <= steady::now()) {
    deliver(view_frame(timers_.extract(timers_.begin()).mapped()));
  }
}

bool node_link::has_backlog(endpoint to) {
  const channel* const link = route({.to = to});
  return link && link->has_backlog();
}

}  // namespace troupe::detail
