#include "links/peer_links.hpp"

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

#include "batch_queue.hpp"
#include "bulk_streams.hpp"
#include "caf_hooks.hpp"
#include "connector.hpp"
#include "node/actor_host.hpp"
#include "protocol/messages/credentials.hpp"
#include "protocol/messages/load.hpp"
#include "protocol/messages/membership.hpp"
#include "silence_detector.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

constexpr auto dial_time_max = 5s;
/// A link with more than this unacknowledged is congested, until half of it has arrived.
constexpr std::uint64_t unacknowledged_bytes_max = std::uint64_t{64} << 20;
/// CAF's network thread serialises all that it was given before it writes a byte, and meanwhile the node is
/// silent. So it is given no more than this beyond what the peer has acknowledged.
constexpr std::uint64_t window_bytes = std::uint64_t{8} << 20;
constexpr std::uint64_t bytes_per_acknowledgement = std::uint64_t{1} << 20;
/// Descriptors reserved for handshakes, files and the node's processes.
constexpr std::size_t descriptors_kept_from_admin_clients = 6;
/// Messages are kept small, because a slow link counts as silent until a whole message has arrived.
constexpr std::size_t message_bytes_max = std::size_t{256} << 10;
/// A laptop's link may be far slower than a cluster's own.
constexpr std::size_t admin_message_bytes_max = std::size_t{32} << 10;

using hello_atom = caf::atom_constant<caf::atom("hello")>;
using link_atom = caf::atom_constant<caf::atom("link")>;
using flush_atom = caf::atom_constant<caf::atom("flush")>;
using cut_atom = caf::atom_constant<caf::atom("cut")>;
using ack_atom = caf::atom_constant<caf::atom("ack")>;
using check_atom = caf::atom_constant<caf::atom("check")>;
using bye_atom = caf::atom_constant<caf::atom("bye")>;

std::uint32_t number_of(node_id node) {
  return static_cast<std::uint32_t>(node);
}

struct hello {
  node_id node{};
  peer_links::role own{};
  peer_links::role wanted{};
  proof shown{};
  std::optional<address> streams_at{};
};

struct hello_answer {
  node_id node{};
  peer_links::reception result{};
  bool is_head = false;
  std::optional<address> streams_at{};
};

template <class Message>
frame_bytes to_bytes(const Message& message) {
  const value packed = pack(message);
  return {packed.bytes.text().begin(), packed.bytes.text().end()};
}

template <class Message>
Message from_bytes(const frame_bytes& bytes) {
  return decode<Message>({.bytes = buffer::copy_of(std::as_bytes(std::span{bytes}))});
}

/// The greeting names the listener's random CAF id, so it cannot be replayed to another listener.
std::string greeting_of(node_id dialler, const caf::node_id& listener) {
  return fmt::format("troupe: {} dials {}", to_string(dialler), to_string(listener));
}

}  // namespace

/// The gateway is the one actor that other nodes can address. It alone adds and removes links.
struct peer_links::state {
  struct link {
    caf::actor gateway;
    credential_identity dialler{};
    bool is_admin_client = false;
    frame_bytes waiting{};
  };

  struct traffic {
    node_id node;
    bool is_admin_client = false;
    frame_bytes unread{};
    batch_queue unsent{};
    std::uint64_t to_acknowledge = 0;  ///< Bytes received.
    std::uint64_t unacknowledged = 0;  ///< Bytes sent or unsent.
  };

  caf::behavior behave(caf::event_based_actor* self) {
    self->set_down_handler([this, self](const caf::down_msg& down) { on_down(self, down.source); });
    self->send(self, check_atom::value);
    return {
        [this, self](frame_bytes& piece) { on_piece(self, piece); },
        [this, self](ack_atom, std::uint64_t bytes) { on_ack(self, bytes); },
        [this, self](check_atom) {
          if (!is_local(self)) return;
          silences.check();
          self->delayed_send(self, heartbeat_interval, check_atom::value);
        },
        [this, self](flush_atom, std::uint32_t node) { flush(self, static_cast<node_id>(node)); },
        [this, self](hello_atom, std::uint32_t version, const frame_bytes& said, const caf::actor& peer) {
          const bool is_understood = version == protocol_version;
          return caf::make_message(protocol_version,
                                   is_understood ? to_bytes(on_hello(self, said, peer)) : frame_bytes{});
        },
        [this, self](link_atom, std::uint32_t node, const caf::actor& peer) {
          if (!is_local(self)) return false;
          if (add(self, static_cast<node_id>(node), {peer})) return true;
          self->send(peer, bye_atom::value);
          return false;
        },
        [this, self](cut_atom, std::uint32_t node) {
          if (is_local(self)) remove(self, static_cast<node_id>(node));
        },
        [this, self](bye_atom) { on_down(self, caf::actor_cast<caf::actor_addr>(self->current_sender())); },
    };
  }

  /// Anonymous messages can come from other nodes too, so this node's own threads always name a sender.
  static bool is_local(caf::event_based_actor* self) {
    return self->current_sender() && self->current_sender()->node() == self->node();
  }

  hello_answer on_hello(caf::event_based_actor* self, const frame_bytes& bytes, const caf::actor& peer) {
    hello_answer answer{routes.self(), reception::refused, own == role::head, streams_at()};
    try {
      const auto said = from_bytes<hello>(bytes);
      const auto dialler = check(said.shown, greeting_of(said.node, self->node()), credentials());
      if (!dialler || (said.wanted == role::head && own != role::head)) return answer;
      if (said.own != role::admin_client && dialler->role == credential_role::teammate) return answer;
      if (said.own == role::admin_client && !has_spare_descriptors(descriptors_kept_from_admin_clients)) {
        answer.result = reception::full;
        return answer;
      }
      answer.result = reception::linked;
      if (add(self, said.node, {peer, *dialler, said.own == role::admin_client})) {
        add_streams(said.node, said.streams_at);
        return answer;
      }
      // A linked node that dials again has lost its side of the link.
      remove(self, said.node);
      routes.tell(port::membership, return_refused{said.node});
      const std::lock_guard lock{mutex};
      answer.result = former[said.node];
    } catch (const std::exception&) {
      answer.result = reception::refused;
    }
    return answer;
  }

  bool add(caf::event_based_actor* self, node_id node, link made) {
    const std::lock_guard lock{mutex};
    if (former.contains(node) || links.contains(node)) return false;
    self->monitor(made.gateway);
    traffic_by_peer.emplace(made.gateway.address(), traffic{node, made.is_admin_client});
    links.emplace(node, std::move(made));
    routes.on_node_linked(node);
    return true;
  }

  void add_streams(node_id node, const std::optional<address>& at) {
    const std::lock_guard lock{mutex};
    if (streams && at && links.contains(node)) streams->add(node, *at);
  }

  std::optional<address> streams_at() const {
    return streams ? std::optional{streams->listening_at()} : std::nullopt;
  }

  void remove(caf::event_based_actor* self, node_id node) {
    std::unique_lock lock{mutex};
    const auto ended = links.extract(node);
    if (!ended || !ended.mapped().is_admin_client) former.try_emplace(node, reception::lost);
    lock.unlock();
    if (!ended) return;
    if (streams) streams->remove(node);
    traffic_by_peer.erase(ended.mapped().gateway.address());
    routes.set_congested(node, false);
    self->demonitor(ended.mapped().gateway);
    self->send(ended.mapped().gateway, bye_atom::value);
    routes.on_node_lost(node);
  }

  void on_down(caf::event_based_actor* self, const caf::actor_addr& peer) {
    if (const auto found = traffic_by_peer.find(peer); found != traffic_by_peer.end())
      remove(self, found->second.node);
  }

  void flush(caf::event_based_actor* self, node_id node) {
    std::unique_lock lock{mutex};
    const auto found = links.find(node);
    if (found == links.end()) return;
    const caf::actor peer = found->second.gateway;
    frame_bytes batch = std::exchange(found->second.waiting, {});
    // An admin client gets only what it asks for, and must not stall the node's processes if it pauses.
    const bool may_congest = !found->second.is_admin_client;
    lock.unlock();
    link_traffic::sent_bytes += batch.size();
    traffic& with_peer = traffic_by_peer.at(peer.address());
    with_peer.unacknowledged += batch.size();
    if (may_congest && with_peer.unacknowledged > unacknowledged_bytes_max) routes.set_congested(node, true);
    with_peer.unsent.push(std::move(batch));
    fill_window(self, peer, with_peer);
  }

  void fill_window(caf::event_based_actor* self, const caf::actor& peer, traffic& with_peer) const {
    const std::size_t bytes_max =
        with_peer.is_admin_client || own == role::admin_client ? admin_message_bytes_max : message_bytes_max;
    while (with_peer.unsent.bytes() > 0 && with_peer.unacknowledged < with_peer.unsent.bytes() + window_bytes)
      self->send(peer, with_peer.unsent.take(bytes_max));
  }

  void on_ack(caf::event_based_actor* self, std::uint64_t bytes) {
    const auto found = traffic_by_peer.find(caf::actor_cast<caf::actor_addr>(self->current_sender()));
    if (found == traffic_by_peer.end()) return;
    std::uint64_t& unacknowledged = found->second.unacknowledged;
    unacknowledged -= std::min(bytes, unacknowledged);
    fill_window(self, caf::actor_cast<caf::actor>(self->current_sender()), found->second);
    if (unacknowledged <= unacknowledged_bytes_max / 2) routes.set_congested(found->second.node, false);
  }

  void on_piece(caf::event_based_actor* self, frame_bytes& piece) {
    const auto found = traffic_by_peer.find(caf::actor_cast<caf::actor_addr>(self->current_sender()));
    if (found == traffic_by_peer.end()) return;
    link_traffic::received_bytes += piece.size();
    found->second.to_acknowledge += piece.size();
    if (found->second.to_acknowledge >= bytes_per_acknowledgement) {
      self->send(caf::actor_cast<caf::actor>(self->current_sender()), ack_atom::value,
                 std::exchange(found->second.to_acknowledge, 0));
    }
    frame_bytes& unread = found->second.unread;
    if (unread.empty()) {
      unread.swap(piece);
    } else {
      unread.insert(unread.end(), piece.begin(), piece.end());
    }
    std::span<const char> rest{unread};
    for (frame in; take_frame(rest, in);) {
      // An admin client speaks only for itself, and never as a member.
      const bool is_allowed =
          !found->second.is_admin_client ||
          (in.from.node == found->second.node && in.kind != kind_of<join_wanted> &&
           (in.kind != kind_of<credentials_offered> && in.kind != kind_of<credentials_replaced>));
      if (in.to.node == routes.self() && is_allowed) routes.route(in);
    }
    if (rest.size() < unread.size()) unread = frame_bytes{rest.begin(), rest.end()};
  }

  std::filesystem::path credentials() const { return system.config().openssl_certificate; }

  caf::actor_system& system;
  router& routes;
  role own;
  credential_identity own_identity = identity_of(credentials());
  silence_detector silences{system};
  caf::actor gateway{};
  std::map<caf::actor_addr, traffic> traffic_by_peer{};  ///< Only the gateway touches this.
  std::mutex mutex{};
  std::map<node_id, link> links{};
  std::map<node_id, reception> former{};
  ticket_table tickets{};
  std::optional<bulk_streams> streams{};  ///< Empty in an admin client, which has no store.
};

void peer_links::configure(const std::filesystem::path& credentials, caf::actor_system_config& config) {
  config.load<caf::io::middleman>();
  config.load<caf::openssl::manager>();
  // With these set, both sides must show a certificate from the cluster's authority before a byte is parsed.
  config.openssl_certificate = config.openssl_key = config.openssl_cafile = credentials.string();
  config.set("middleman.workers", 0);
  config.set("middleman.heartbeat-interval", caf::timespan{heartbeat_interval});
  config.set("middleman.connection-timeout", caf::timespan{0});  // See `silence_detector`.
}

peer_links::peer_links(caf::actor_system& system, router& routes, role own, const std::string& host,
                       double cpus)
    : state_{new state{system, routes, own}} {
  if (own != role::admin_client) {
    state_->streams.emplace(routes, state_->credentials(), host, cpus,
                            std::bind_front(&peer_links::cut, this),
                            std::bind_front(&ticket_table::redeem, &state_->tickets));
  }
  state_->gateway =
      system.spawn([](caf::event_based_actor* self, state* own) { return own->behave(self); }, state_.get());
}

peer_links::~peer_links() = default;

void peer_links::stop() {
  if (state_->streams) state_->streams->stop();
  caf::anon_send_exit(state_->gateway, caf::exit_reason::user_shutdown);
}

std::uint16_t peer_links::listen(const address& at) {
  const auto bound = caf::openssl::publish(state_->gateway, at.port, at.host.c_str(), true);
  if (!bound) {
    throw error{
        fmt::format("cannot listen on {}: the port is in use, or the host is not this machine's. "
                    "Choose another with --listen",
                    to_string(at))};
  }
  return *bound;
}

peer_links::dialled peer_links::dial(const address& to, role wanted) {
  // CAF's own connect has no deadline, and cannot say why it failed.
  connect_to(to, dial_time_max);
  const deadline silent_at = steady::now() + heartbeat_interval * silence_detector::silent_checks_max;
  std::optional<role_requirement> required{wanted == role::head ? credential_role::head
                                                                : credential_role::node};
  const auto refused = [&](const caf::error&) {
    if (required && required->was_unmet()) {
      throw error{fmt::format("{} shows credentials of this cluster, but is not {}: see `troupe status`",
                              to_string(to), wanted == role::head ? "its head" : "a node")};
    }
    if (steady::now() >= silent_at)
      throw error{fmt::format("{} takes connections, but does not answer: it may be frozen", to_string(to))};
    const std::string why = fmt::format(
        "{} is not a node of this cluster, or does not accept these credentials, which may "
        "have been revoked or replaced",
        to_string(to));
    if (required && required->has_seen_certificate()) throw handshake_error{why};
    throw error{why};
  };

  // Each request gets a new actor, because CAF leaks an actor that skipped an earlier request's timeout.
  const auto asker = [&] { return caf::scoped_actor{state_->system}; };
  caf::actor peer;
  asker()
      ->request(state_->system.openssl_manager().actor_handle(), dial_time_max, caf::connect_atom::value,
                to.host, to.port)
      .receive(
          [&](const caf::node_id&, const caf::strong_actor_ptr& published, const std::set<std::string>&) {
            peer = caf::actor_cast<caf::actor>(published);
            if (!peer) refused({});
          },
          refused);

  required.reset();

  const node_id own = state_->routes.self();
  const hello said{own, state_->own, wanted, prove(state_->credentials(), greeting_of(own, peer.node())),
                   state_->streams_at()};
  hello_answer answer;
  asker()
      ->request(peer, dial_time_max, hello_atom::value, protocol_version, to_bytes(said), state_->gateway)
      .receive(
          [&](std::uint32_t version, const frame_bytes& bytes) {
            if (version == protocol_version) return void(answer = from_bytes<hello_answer>(bytes));
            throw error{fmt::format(
                "{} speaks troupe's protocol version {:08x}, and this troupe speaks version {:08x}",
                to_string(to), version, protocol_version)};
          },
          refused);
  if (wanted == role::head && !answer.is_head)
    throw error{
        fmt::format("{} is a node of this cluster, but not its head: see `troupe status`", to_string(to))};
  if (answer.result == reception::refused) refused({});
  if (answer.result == reception::full)
    throw overloaded_error{fmt::format("the head at {} {}", to_string(to), lacks_descriptors)};
  if (answer.result != reception::linked) return {answer.node, answer.result};
  asker()
      ->request(state_->gateway, dial_time_max, link_atom::value, number_of(answer.node), peer)
      .receive([&](bool is_added) { answer.result = is_added ? reception::linked : reception::lost; },
               refused);
  // The peer's own host name may not resolve here, so use the name that was just dialled.
  if (answer.streams_at) answer.streams_at->host = to.host;
  state_->add_streams(answer.node, answer.streams_at);
  return {answer.node, answer.result};
}

std::unique_ptr<service> peer_links::make_connector(outbox& out, socket_receiver& processes) {
  return std::make_unique<connector>(out, processes, state_->tickets,
                                     std::bind_front(&bulk_streams::address_of, &state_->streams.value()));
}

void peer_links::deliver(const frame& out) {
  if (state_->streams && state_->streams->try_send(out)) return;
  std::unique_lock lock{state_->mutex};
  const auto found = state_->links.find(out.to.node);
  if (found == state_->links.end()) return;
  const bool is_first = found->second.waiting.empty();
  append_frame(found->second.waiting, out);
  lock.unlock();
  if (is_first)
    inline_actors::send(state_->gateway, caf::make_message(flush_atom::value, number_of(out.to.node)));
}

void peer_links::cut(node_id node) {
  caf::send_as(state_->gateway, state_->gateway, cut_atom::value, number_of(node));
}

void peer_links::expel(node_id node) {
  const std::lock_guard lock{state_->mutex};
  state_->former[node] = reception::expelled;
}

void peer_links::cut_revoked() {
  const std::lock_guard lock{state_->mutex};
  for (const auto& [node, each] : state_->links) {
    if (is_revoked(each.dialler.serial)) cut(node);
  }
}

void peer_links::on_credentials_replaced(node_id spared) {
  const std::lock_guard lock{state_->mutex};
  for (const auto& [node, each] : state_->links) {
    if (each.is_admin_client && node != spared) cut(node);
  }
}

std::vector<node_id> peer_links::linked_nodes() {
  const std::lock_guard lock{state_->mutex};
  std::vector<node_id> nodes;
  for (const auto& [node, each] : state_->links) {
    if (!each.is_admin_client) nodes.push_back(node);
  }
  return nodes;
}

credential_identity peer_links::identity_at(node_id node) {
  const std::lock_guard lock{state_->mutex};
  const auto found = state_->links.find(node);
  return node == state_->routes.self()  ? state_->own_identity
         : found == state_->links.end() ? credential_identity{}
                                        : found->second.dialler;
}

}  // namespace troupe::detail
