#include "node/peer_links.hpp"

#include <fmt/format.h>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/openssl/publish.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/send.hpp>
#include <map>

#include "base/time.hpp"
#include "node/actor_host.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr auto heartbeat_interval = 1s;
/// A node that has been silent this long is frozen or cut off.
constexpr auto silence_max = 4s;
constexpr auto dial_time_max = 5s;

using hello_atom = caf::atom_constant<caf::atom("hello")>;
using link_atom = caf::atom_constant<caf::atom("link")>;
using flush_atom = caf::atom_constant<caf::atom("flush")>;

std::uint32_t number_of(node_id node) {
  return static_cast<std::uint32_t>(node);
}

}  // namespace

/// The gateway is the one actor that other nodes can address.
struct peer_links::state {
  struct link {
    caf::actor gateway;
    frame_bytes waiting{};
  };

  caf::behavior behave(caf::event_based_actor* self) {
    self->set_down_handler([this](const caf::down_msg& down) { on_down(down.source); });
    return {
        [this, self](hello_atom, std::uint32_t version, std::uint32_t node, const caf::actor& peer) {
          if (version == protocol_version) add(self, static_cast<node_id>(node), peer);
          return caf::make_message(protocol_version, number_of(routes.self()));
        },
        [this, self](link_atom, std::uint32_t node, const caf::actor& peer) {
          add(self, static_cast<node_id>(node), peer);
          return true;
        },
        [this, self](flush_atom, std::uint32_t node) { flush(self, static_cast<node_id>(node)); },
        [this](const frame_bytes& batch) {
          std::span<const char> rest{batch};
          for (frame in; take_frame(rest, in);) {
            if (in.to.node == routes.self()) routes.route(in);
          }
        },
    };
  }

  void add(caf::event_based_actor* self, node_id node, const caf::actor& peer) {
    self->monitor(peer);
    const std::lock_guard lock{mutex};
    if (links.try_emplace(node, link{peer}).second) routes.on_node_linked(node);
  }

  void flush(caf::event_based_actor* self, node_id node) {
    std::unique_lock lock{mutex};
    const auto found = links.find(node);
    if (found == links.end()) return;
    const caf::actor peer = found->second.gateway;
    frame_bytes batch = std::exchange(found->second.waiting, {});
    lock.unlock();
    self->send(peer, std::move(batch));
  }

  void on_down(const caf::actor_addr& peer) {
    std::unique_lock lock{mutex};
    const auto found =
        std::ranges::find_if(links, [&](const auto& each) { return each.second.gateway == peer; });
    if (found == links.end()) return;
    const node_id node = found->first;
    links.erase(found);
    lock.unlock();
    routes.on_node_lost(node);
    on_lost(node);
  }

  caf::actor_system& system;
  router& routes;
  std::function<void(node_id)> on_lost;
  caf::actor gateway{};
  std::mutex mutex{};
  std::map<node_id, link> links{};
};

void peer_links::configure(caf::actor_system_config& config, const std::filesystem::path& credentials) {
  config.load<caf::io::middleman>();
  config.load<caf::openssl::manager>();
  // With these set, both sides must show a certificate from the cluster's authority before a byte is parsed.
  config.openssl_certificate = config.openssl_key = config.openssl_cafile = credentials.string();
  config.set("middleman.workers", 0);
  config.set("middleman.heartbeat-interval", caf::timespan{heartbeat_interval});
  config.set("middleman.connection-timeout", caf::timespan{silence_max});
}

peer_links::peer_links(caf::actor_system& system, router& routes, std::function<void(node_id)> on_lost)
    : state_{new state{system, routes, std::move(on_lost)}} {
  state_->gateway = system.spawn([this](caf::event_based_actor* self) { return state_->behave(self); });
}

peer_links::~peer_links() = default;

void peer_links::stop() {
  caf::anon_send_exit(state_->gateway, caf::exit_reason::user_shutdown);
}

std::uint16_t peer_links::listen(const address& at) {
  const auto bound = caf::openssl::publish(state_->gateway, at.port, at.host.c_str(), true);
  if (!bound) {
    throw error{fmt::format("cannot listen on {}: the port is in use, or the host is not this machine's",
                            to_string(at))};
  }
  return *bound;
}

node_id peer_links::dial(const address& to) {
  // CAF's own connect has no deadline, and cannot say why it failed.
  require_reachable(to, dial_time_max);
  const auto refused = [&](const caf::error&) {
    throw error{
        fmt::format("{} is not a node of this cluster, or does not accept these credentials", to_string(to))};
  };

  caf::scoped_actor self{state_->system};
  caf::actor peer;
  self->request(state_->system.openssl_manager().actor_handle(), dial_time_max, caf::connect_atom::value,
                to.host, to.port)
      .receive([&](const caf::node_id&, const caf::strong_actor_ptr& published,
                   const std::set<std::string>&) { peer = caf::actor_cast<caf::actor>(published); },
               refused);
  if (!peer) refused({});

  std::uint32_t node = 0;
  self->request(peer, dial_time_max, hello_atom::value, protocol_version, number_of(state_->routes.self()),
                state_->gateway)
      .receive(
          [&](std::uint32_t version, std::uint32_t id) {
            node = id;
            if (version == protocol_version) return;
            throw error{
                fmt::format("{} speaks troupe's protocol version {}, and this troupe speaks version {}",
                            to_string(to), version, protocol_version)};
          },
          refused);
  self->request(state_->gateway, dial_time_max, link_atom::value, node, peer).receive([](bool) {}, refused);
  return static_cast<node_id>(node);
}

void peer_links::deliver(const frame& out) {
  std::unique_lock lock{state_->mutex};
  const auto found = state_->links.find(out.to.node);
  if (found == state_->links.end()) return;
  const bool is_first = found->second.waiting.empty();
  append_frame(found->second.waiting, out);
  lock.unlock();
  if (is_first)
    inline_actors::send(state_->gateway, caf::make_message(flush_atom::value, number_of(out.to.node)));
}

}  // namespace troupe::detail
