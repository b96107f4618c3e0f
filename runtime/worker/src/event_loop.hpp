#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "protocol/transport/channel_multiplexer.hpp"
#include "protocol/transport/spinner.hpp"

namespace troupe::detail {

/// Decides which thread reads a process's channels. Handing a message to another thread costs as much as the
/// whole call, so a waiting thread reads the channels itself, on behalf of all threads. A control thread
/// steps in only when no other thread has read for a tick.
///
/// One mutex guards the channel multiplexer and all the state that its frames reach.
class event_loop {
public:
  using guard = std::unique_lock<std::mutex>;

  class client {
  public:
    /// Handles what has arrived or is due, and returns how many things that was.
    virtual std::size_t turn() = 0;
    virtual deadline next_timer() const = 0;
    virtual bool has_direct_connections() const = 0;
    virtual std::uint64_t graphs_received() const = 0;
    /// Called on the control thread when no user thread has read the channels for a tick or more.
    virtual void on_unattended() = 0;
    /// Called on the control thread every 2 ms while the user's threads are active.
    virtual void on_control_tick() = 0;

  protected:
    ~client() = default;
  };

  event_loop(client& owner, channel_multiplexer& channels) : owner_{owner}, channels_{channels} {}
  ~event_loop() { stop(); }

  void start();
  /// Ends the control thread. Call it without the lock.
  void stop();

  [[nodiscard]] guard lock() { return guard{mutex_}; }

  /// Call after changing anything under the lock, so that sleepers look again.
  void touch();

  /// Polls briefly without sleeping, and says whether `done` came true.
  bool spin_until(guard& held, function_ref<bool()> done, bool is_patient = false);
  /// Returns false if the deadline came first.
  bool sleep_until(guard& held, function_ref<bool()> done, deadline until);

  /// Makes the control thread read at once, not after a tick. Call it before sleeping outside this loop.
  void hand_over();

private:
  void turn();
  /// `noexcept` because a process that cannot accept a caller's channel must end, or the caller would hang.
  void lead(guard& held, function_ref<bool()> done, deadline until) noexcept;
  void run_control_thread();

  client& owner_;
  channel_multiplexer& channels_;
  std::mutex mutex_;

  bool has_leader_ = false;  ///< A thread sleeps in the channel multiplexer.
  int followers_ = 0;        ///< Threads that wait for the leader's news.
  std::condition_variable news_;
  int sleepers_ = 0;  ///< User threads in `sleep_until`.
  std::uint64_t touches_ = 0;

  spinner spinner_;
  deadline next_poll_{};

  std::thread control_;
  std::condition_variable control_alarm_;
  bool control_parked_ = false;
  bool is_handed_over_ = false;
  bool stopping_ = false;
};

}  // namespace troupe::detail
