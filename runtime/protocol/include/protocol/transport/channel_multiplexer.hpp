#pragma once

#include <map>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "protocol/transport/channel.hpp"
#include "protocol/transport/local_socket.hpp"
#include "protocol/transport/reactor.hpp"

namespace troupe::detail {

/// All the channels of one process, and the one place where the process sleeps. Guard it with a mutex.
class channel_multiplexer {
public:
  class events {
  public:
    virtual void on_frame(const frame& in) = 0;
    /// Returns the endpoint of the connecting process, or none to refuse it.
    virtual endpoint on_greeting(const greeting& said, const descriptor& socket) = 0;
    /// Called after the peer's last frame.
    virtual void on_hangup(endpoint peer) = 0;
    /// For a descriptor that was armed through `sockets()`.
    virtual void on_readable(int) {}
    virtual void before_sleep() {}

  protected:
    ~events() = default;
  };

  explicit channel_multiplexer(events& handler) : handler_{handler} {}

  void listen_as(endpoint self);
  channel& add(endpoint peer, std::unique_ptr<channel> link);
  /// Null if there is none. Two processes that connect to each other at once get two; each sends on one.
  channel* find(endpoint peer);

  /// Delivers what has arrived, and says whether anything moved.
  bool poll();
  /// Delivers all that `peer` has sent so far.
  void drain(endpoint peer);

  void resume_all();

  /// Releases `lock` until a channel has work, a socket has news, `wake` is called or the deadline passes.
  /// One thread at a time may do so.
  void sleep(std::unique_lock<std::mutex>& lock, deadline until);
  void wake_if_asleep();
  /// Accepts connections and notices hang-ups, without sleeping. Must not run concurrently with `sleep`.
  void check_sockets();

  reactor& sockets() { return reactor_; }

private:
  struct entry {
    endpoint peer;
    std::unique_ptr<channel> link;
  };

  bool poll(channel& link);
  /// Reads the channel even if it is paused.
  void drain(channel& link);
  void on_readable(const std::vector<int>& ready);
  void on_readable(int fd);
  void accept_newcomers();
  void greet(descriptor socket);
  void hang_up(std::size_t index);

  events& handler_;
  descriptor listener_;
  std::map<int, descriptor> newcomers_;  ///< Connected, but yet to greet.
  std::vector<entry> channels_;
  std::unordered_map<endpoint, channel*> by_peer_;
  bool is_asleep_ = false;
  reactor reactor_;  ///< Last, so that it lets go of the descriptors before they close.
};

}  // namespace troupe::detail
