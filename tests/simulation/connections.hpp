#pragma once

#include <map>

#include "protocol/transport/direct_paths.hpp"
#include "world.hpp"

namespace troupe::simulation {

/// One end of a direct connection. It outlives its process's use of it, as a socket in the kernel does.
struct socket_end {
  socket_end* other = nullptr;
  std::shared_ptr<send_log> log{new send_log};  // Unlike `make_shared`, this leaves the bytes untouched.
  queue arriving{};
  frame_bytes unread{};
  bool is_open = false;
  bool is_broken = false;
  std::function<void()> on_ready{};
};

/// The direct connections of a cluster, which deliver in pieces of any size and break at any time.
class connections {
public:
  explicit connections(world& time) : world_{time} {}

  /// Returns the new connection's id.
  std::uint64_t open();
  socket_end& end_of(const direct_granted& terms) {
    return ends_.at(2 * terms.id + (terms.is_client ? 1 : 0));
  }
  std::unique_ptr<direct_connection> attach(const direct_granted& terms, std::function<void()> on_ready);

private:
  world& world_;
  std::deque<socket_end> ends_;
};

/// Checks the two rules of the failure model for the frames between processes of different nodes.
class order_check {
public:
  void on_sent(const frame& out);
  void on_delivered(const frame& in);

private:
  struct stream {
    std::deque<frame_bytes> under_way{};
    bool is_gone = false;
  };

  std::map<std::pair<endpoint, endpoint>, stream> streams_;
};

}  // namespace troupe::simulation
