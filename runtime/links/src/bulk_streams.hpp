#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <thread>

#include "base/machine/address.hpp"
#include "base/time.hpp"
#include "node/router.hpp"
#include "tls_stream.hpp"

namespace troupe::detail {

/// Carries the stores' chunks beside the links, so that they neither pay for CAF's copies nor delay calls.
///
/// A stream opens on demand and closes when idle. Chunks use the link while no stream is available. Each end
/// of a stream has its own thread, so a node with cores to spare opens several streams to one peer.
class bulk_streams {
public:
  /// `on_broken` is told of a node to which frames may have been lost. Direct connections share the port, and
  /// `on_ticket` gets their sockets.
  bulk_streams(router& routes, std::filesystem::path credentials, const std::string& host, double cpus,
               std::function<void(node_id)> on_broken, std::function<void(const descriptor&)> on_ticket);
  bulk_streams(bulk_streams&&) = delete;
  ~bulk_streams() { stop(); }

  const address& listening_at() const { return own_; }

  void add(node_id node, address at);
  void remove(node_id node);
  std::optional<address> address_of(node_id node);
  bool try_send(const frame& out);
  void stop();

private:
  struct stream {
    node_id to{};  ///< Empty for an incoming stream.
    descriptor socket{};
    deadline handshake_due = never;
    bool is_open = false;
    bool is_aborted = false;
    bool has_ended = false;
    frame_bytes waiting{};
    std::size_t unsent_bytes = 0;  ///< Counts those that are being written too.
    std::condition_variable changed{};
    std::jthread thread{};
  };

  struct peer {
    address at;
    std::vector<stream*> outgoing{};
    deadline next_dial{};
  };

  void watch_port();
  void make_room_for_stranger(std::unique_lock<std::mutex>& lock);
  bool abort_slow_handshakes();
  stream* start(node_id to, descriptor socket);
  void run(stream& own);
  void send_until_idle(stream& own);
  void receive(stream& own);
  void release(const stream& own, deadline next_dial);
  static void abort(stream& unwanted);

  router& routes_;
  const std::filesystem::path credentials_;
  const std::size_t streams_per_peer_;
  const descriptor listener_;
  const address own_;
  const std::function<void(node_id)> on_broken_;
  const std::function<void(const descriptor&)> on_ticket_;

  std::mutex mutex_;
  std::map<node_id, peer> peers_;
  std::list<stream> streams_;
  std::condition_variable stream_ended_;
  bool is_stopping_ = false;
  std::jthread acceptor_;
};

}  // namespace troupe::detail
