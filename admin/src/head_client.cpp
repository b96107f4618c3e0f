#include "admin/head_client.hpp"

#include "base/machine/credentials.hpp"
#include "links/peer_links.hpp"
#include "node/actor_host.hpp"

namespace troupe::detail {

struct head_client::parts {
  parts(const address& head, const std::filesystem::path& credentials,
        const std::function<void(const frame&)>& on_other)
      : routes{random_node_id(),
               {[this](const frame& out) { actors.deliver(out); }, [](const frame&) {},
                [this](const frame& out) { links.deliver(out); }}},
        actors{routes, std::bind_front(peer_links::configure, credentials)},
        links{actors.system(), routes, peer_links::role::admin_client} {
    actors.add(port::head_caller, actor_host::pace::quick, [&](outbox& out) {
      auto made = std::make_unique<head_caller>(out, head, [this, on_other](const frame& in) {
        if (!dispatch<bundle_piece_wanted>(*this, in) && on_other) on_other(in);
      });
      requests = made.get();
      return made;
    });
  }

  ~parts() {
    links.stop();
    actors.stop();
  }

  void on(endpoint from, const bundle_piece_wanted& message) {
    const std::lock_guard lock{mutex};
    const auto found = offered.find(message.hash);
    requests->out().send(from, found != offered.end() ? found->second.piece(message)
                                                      : bundle_piece{message.hash, message.offset});
  }

  router routes;
  actor_host actors;
  peer_links links;
  head_caller* requests = nullptr;
  std::mutex mutex;
  std::map<std::string, bundle_source> offered;
  std::map<node_id, deadline> silent;
};

head_client::head_client(const address& head, const std::filesystem::path& credentials,
                         const std::function<void(const frame&)>& on_other) {
  // Check the credentials here, since CAF would throw on its own thread if it could not read them.
  identity_of(credentials);
  parts_ = std::make_unique<parts>(head, credentials, on_other);
  head_ = parts_->links.dial(head, peer_links::role::head).node;
}

head_client::~head_client() = default;

head_caller& head_client::requests() {
  return *parts_->requests;
}

std::uint64_t head_client::next_ticket() {
  return endpoint{parts_->routes.self(), ++tickets_}.packed();
}

std::map<node_id, deadline> head_client::silent_nodes() {
  const std::lock_guard lock{parts_->mutex};
  std::erase_if(parts_->silent, [](const auto& each) { return each.second < steady::now(); });
  return parts_->silent;
}

void head_client::on_silence(node_id node) {
  const std::lock_guard lock{parts_->mutex};
  parts_->silent[node] = steady::now() + 2 * node_wait_limit_.value_or(0ms);
}

shipped_file head_client::offer(bundle_source file) {
  shipped_file identity = file.identify();
  const std::lock_guard lock{parts_->mutex};
  parts_->offered.emplace(identity.hash, std::move(file));
  return identity;
}

}  // namespace troupe::detail
