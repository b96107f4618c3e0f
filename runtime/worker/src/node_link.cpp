#include "node_link.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include "psk_connection.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr int greeting_wait_ms = 10'000;
/// A write to a socket costs as much as ten calls. So a frame that comes this soon after one waits for the
/// next frames, at most until this process looks at its channels again.
constexpr auto coalescing_time = 50us;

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

node_link::~node_link() {
  if (poller_) channels_.sockets().forget(poller_.get());
}

void node_link::post(const frame& out) {
  channel* const link = route(out);
  if (!link) return;
  const bool is_held =
      !out.to.is_service() && (held_.contains(out.to) || (!out.objects.empty() && has_backlog()));
  is_held ? append_frame(held_[out.to], out) : transmit(out, *link);
}

bool node_link::release_held() {
  if (held_.empty() || has_backlog()) return false;
  for (const auto& [to, frames] : std::exchange(held_, {})) {
    std::span<const char> rest{frames};
    for (frame out; take_frame(rest, out);) {
      if (channel* const link = route(out)) transmit(out, *link);
    }
  }
  return true;
}

void node_link::transmit(const frame& out, channel& link) {
  if (out.to.node == self_.node || !paths_.try_send(out, link.has_backlog())) return link.send(out);
  if (out.is_quiet) return;
  steady::now() - flushed_at_ < coalescing_time ? channels_.wake_if_asleep() : flush_connections();
}

void node_link::flush_connections() {
  if (!paths_.has_unflushed()) return;
  paths_.flush();
  flushed_at_ = steady::now();
}

bool node_link::receive(const frame& in, frame_handler deliver) {
  if (in.kind != kind_of<direct_granted>) return paths_.receive(in, deliver);
  const auto terms = unpack<direct_granted>(in);
  paths_.add(terms, connect(terms));
  return true;
}

std::unique_ptr<direct_connection> node_link::connect(const direct_granted& terms) try {
  auto [socket, log_memory] = channels_.find(local(port::router))->take_passed();
  if (!socket || !log_memory || !has_spare_descriptors(descriptors_kept_from_connections)) return nullptr;
  if (!poller_) {
    poller_ = descriptor{checked(epoll_create1(EPOLL_CLOEXEC), "watch sockets")};
    channels_.sockets().arm(poller_.get());
  }
  return std::make_unique<psk_connection>(terms, std::move(socket), log_memory, poller_);
} catch (const error&) {
  return nullptr;
}

bool node_link::poll(frame_handler deliver) {
  const bool has_released = release_held();
  if (paths_.is_idle()) return has_released;
  flush_connections();
  std::array<epoll_event, direct_paths::connections_max>
      ready;  // NOLINT(*-member-init): the kernel fills it.
  const int count = std::max(epoll_wait(poller_.get(), ready.data(), ready.size(), 0), 0);
  for (const epoll_event& each : std::span{ready}.first(count))
    paths_.on_ready(codec<endpoint>::decode(each.data.u64), deliver);
  flush_connections();
  return has_released || count > 0;
}

// The next poll reads the connections, so the report only had to end a sleep.
void node_link::on_readable(int fd) {
  if (fd == poller_.get()) channels_.sockets().arm(fd);
}

channel* node_link::route(const frame& out) {
  const bool is_neighbour = !is_far && out.to.node == self_.node && !out.to.is_service() && out.to != self_;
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
  return link && (link->has_backlog() || held_.contains(to));
}

}  // namespace troupe::detail
