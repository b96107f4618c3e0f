#pragma once

#include <condition_variable>
#include <set>
#include <thread>

#include "node/node.hpp"
#include "node/router.hpp"
#include "node/send_logs.hpp"
#include "protocol/transport/channel_multiplexer.hpp"
#include "protocol/transport/spinner.hpp"
#include "services/launch/process_host.hpp"

namespace troupe::detail {

/// The node's end of its processes' channels, and the thread that reads them.
class local_gateway final : public process_host, public socket_receiver, private channel_multiplexer::events {
public:
  local_gateway(router& routes, const descriptor& store_memory);
  ~local_gateway() { stop(); }

  void start();
  void stop();

  /// Safe on any thread.
  void deliver(const frame& out);
  /// A process that sends to a congested node is not read further, until some node's congestion ends.
  void set_congested(node_id node, bool is_congested);
  void wait_until_all_ended();

  void arm(int fd) override;
  void forget(int fd) override;
  void on_worker_started(endpoint worker) override;
  void on_worker_ended(endpoint worker, std::string reason) override;
  void on_all_ended() override;
  endpoint open_job() override;
  void close_job(endpoint job) override { on_worker_ended(job, "has ended"); }

  bool has_room_for_socket() override;
  void hand_over(endpoint process, const direct_granted& terms, const descriptor& socket) override;

private:
  void run();
  void close_connections(endpoint process);
  void route_arrivals(std::span<const char> frames);
  void on_own_frame(const frame& in);
  /// Needs the lock. Frames must arrive in order or not at all, so a process that loses one is disconnected.
  void cut_off(endpoint process, std::string_view because);

  /// Queues a message from the router behind the frames read so far.
  template <class Message>
  void queue(endpoint to, const Message& message);

  void on_frame(const frame& in) override;
  endpoint on_greeting(const greeting& said, const descriptor& socket) override;
  void on_hangup(endpoint peer) override;
  void on_readable(int fd) override;

  router& router_;
  const endpoint self_;
  const descriptor& store_memory_;

  std::mutex mutex_;
  channel_multiplexer channels_{*this};
  frame_bytes arrivals_;  ///< Routed outside the lock, since routing leads back to `deliver`.
  std::uint32_t next_program_ = endpoint::first_program;
  std::set<node_id> congested_;
  send_logs logs_;
  spinner spinner_;
  bool stopping_ = false;
  bool all_ended_ = false;
  std::condition_variable all_ended_changed_;
  std::thread thread_;
};

}  // namespace troupe::detail
