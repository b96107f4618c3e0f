#include "cluster_client.hpp"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include "attachments.hpp"
#include "base/machine/machine.hpp"
#include "credential_keeper.hpp"
#include "links/joining.hpp"
#include "protocol/messages/names.hpp"
#include "protocol/messages/restarts.hpp"
#include "tls_stream.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {
namespace {

using enum actor_host::pace;

constexpr auto reconnect_interval = 300ms;

/// Only a handshake tells whether a head that died while replacing the authority had put the new one in use.
bool take_offered_credentials(const std::filesystem::path& own, const address& head) try {
  const std::filesystem::path offered = offered_beside(own);
  if (!exists(offered) || identity_of(offered).generation <= identity_of(own).generation) return false;
  const descriptor socket = connect_to(head, 3s);
  const tls_stream accepted{offered, socket, tls_stream::end::writer};
  rename(offered, own);
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

cluster_client::cluster_client(const node_config& config, member& self, router& routes, actor_host& actors)
    : config_{*config.cluster},
      extensions_{config.extended.ports()},
      self_{self},
      routes_{routes},
      actors_{actors},
      links_{actors.system(), routes, self.head ? peer_links::role::head : peer_links::role::member,
             config_.listen.host, std::max<double>(self.cpus, usable_cpus())},
      head_{self.head ? self.id : node_id{}},
      ending_{checked(eventfd(0, EFD_CLOEXEC), "create an event")} {}

void cluster_client::start(socket_receiver& processes) {
  actors_.add(port::connector, blocking, [&](outbox& out) { return links_.make_connector(out, processes); });
  actors_.add(port::head_caller, quick, [&](outbox& out) {
    auto made = std::make_unique<head_caller>(out, config_.join.value_or(config_.listen));
    requests_ = made.get();
    return made;
  });
  actors_.add(keeper_port, blocking, [&](outbox& out) {
    return std::make_unique<credential_keeper>(out, links_, config_.credentials);
  });
  if (self_.head) {
    actors_.add(attachments_port, blocking, [&](outbox& out) {
      return std::make_unique<attachments>(out, std::bind_front(&peer_links::identity_at, &links_),
                                           config_.credentials);
    });
    add_head_services(
        actors_, head_state_,
        {self_, config_.database, config_.authority, config_.folder, extensions_,
         std::bind_front(&peer_links::identity_at, &links_),
         std::bind_front(&peer_links::linked_nodes, &links_), std::bind_front(&peer_links::expel, &links_),
         [this](port to, const states_changed& news) { routes_.tell(to, news); },
         [this] { end_node(true); }});
    for (const auto& [at, make] : config_.head_services) actors_.add(at, blocking, make);
    revoke(head_state_.revoked);
  }
  actors_.add(port::membership_agent, quick,
              [&](outbox& out) { return std::make_unique<membership_agent>(out, head_, this); });
}

// Links come first and the announcement last, so a node that hears of this one can already reach it.
void cluster_client::join() {
  if (config_.join) head_ = dial_head().node;
  self_.address =
      to_string(address{config_.listen.host, links_.listen(config_.listen)}.as_seen_from_outside());
  const endpoint head = service_at(head_, port::membership);
  if (config_.join) routes_.tell(port::membership_agent, head_linked{head_, true});
  for (const member& earlier :
       requests_->ask<std::vector<member>>(head, join_wanted{{}, self_, config_.folder_id})) {
    if (earlier.id != head_) link_to(earlier);
  }
  if (!head_state_.revoked.empty()) routes_.tell(port::membership, revocations_changed{head_state_.revoked});
  requests_->ask<std::monostate>(head, join_finished{});
  if (config_.join)
    reconnect_thread_ = std::jthread{[this](const std::stop_token& stop) { keep_reconnecting(stop); }};
}

void cluster_client::link_to(const member& earlier) try {
  links_.dial(address::parse(earlier.address), peer_links::role::member);
} catch (const error&) {
  // Failing to reach a member that has just died does not stop the join.
  if (requests_->ask<bool>(service_at(head_, port::membership), member_queried{.node = earlier.id})) throw;
}

void cluster_client::reconnect_to_head() {
  const std::lock_guard lock{mutex_};
  lacks_head_ = true;
  changed_.notify_all();
}

void cluster_client::keep_reconnecting(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [&] { return lacks_head_; }) && !stop.stop_requested()) {
    lacks_head_ = false;
    lock.unlock();
    const bool is_over = try_head();
    lock.lock();
    if (is_over) continue;
    lacks_head_ = true;
    changed_.wait_for(lock, stop, reconnect_interval, [] { return false; });
  }
}

peer_links::dialled cluster_client::dial_head() try {
  return links_.dial(*config_.join, peer_links::role::head);
} catch (const handshake_error&) {
  if (!take_offered_credentials(config_.credentials, *config_.join)) throw;
  return links_.dial(*config_.join, peer_links::role::head);
}

/// Returns true if there is no need to try again.
bool cluster_client::try_head() try {
  const auto [head, result] = dial_head();
  if (result == peer_links::reception::lost) return false;
  if (result == peer_links::reception::expelled) return end_node(true), true;
  head_ = head;
  last_refusal_.clear();
  routes_.tell(port::membership_agent, head_linked{head});
  return true;
} catch (const std::exception& cause) {
  if (last_refusal_ != cause.what()) spdlog::warn("{}", last_refusal_ = cause.what());
  return false;
}

void cluster_client::revoke(std::span<const std::uint64_t> serials) {
  if (detail::revoke(serials)) links_.cut_revoked();
}

void cluster_client::end_node(bool start_anew) {
  if (is_ending_.exchange(true)) return;
  may_start_anew_ = start_anew;
  eventfd_write(ending_.get(), 1);
}

void cluster_client::stop_cluster() {
  if (!self_.head) return;
  try {
    requests_->ask<std::monostate>(service_at(self_.id, port::jobs), restarts_revoked{});
    requests_->ask<std::monostate>(service_at(self_.id, port::registry), names_cleared{});
  } catch (const error& cause) {
    spdlog::error("{}", cause.what());
  }
  requests_->ask<std::monostate>(service_at(self_.id, port::membership), cluster_stopped{});
}

void cluster_client::leave() {
  reconnect_thread_ = {};
  try {
    if (self_.head && !self_.address.empty())
      requests_->ask<std::monostate>(service_at(self_.id, attachments_port), attachments_ended{});
    if (!self_.head && head_ != node_id{})
      requests_->ask<std::monostate>(service_at(head_, port::membership), node_left{});
  } catch (const error&) {
    // The head has gone, or has already cut the link in response to `node_left`.
  }
  links_.stop();
}

cluster_config with_links(cluster_config config) {
  config.set_up_network = std::bind_front(peer_links::configure, config.credentials);
  config.make_part = [](const node_config& whole, member& self, router& routes,
                        actor_host& actors) -> std::unique_ptr<cluster_part> {
    return std::make_unique<cluster_client>(whole, self, routes, actors);
  };
  return config;
}

}  // namespace troupe::detail
