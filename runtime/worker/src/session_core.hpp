#pragma once

#include "event_loop.hpp"
#include "node_link.hpp"
#include "protocol/messages/store.hpp"
#include "this_call.hpp"
#include "worker/service_client.hpp"

namespace troupe::detail {

/// What a worker adds to a session. Each call is made under the session's lock.
class worker_role {
public:
  /// Returns whether the role handled the frame.
  virtual bool receive(const frame& in, const std::vector<object>& objects) = 0;
  /// Called when the running calls have occupied their threads for a whole tick.
  virtual void on_slow_call() = 0;
  virtual void on_control_tick() = 0;
  /// Called when user code starts or stops waiting for a result.
  virtual void on_blocked(bool blocked) = 0;
  /// Ends the worker at once.
  virtual void end(int status) = 0;
  /// The nesting depth of the calls that user code makes now.
  virtual std::uint32_t depth() const = 0;
  virtual const callee& served() const = 0;

protected:
  ~worker_role() = default;
};

/// What the parts of a session share: its channels and objects, and the lock around them.
class session_core : public service_client, public event_loop::client, protected channel_multiplexer::events {
public:
  session_core(endpoint self, std::unique_ptr<channel> to_node, job_terms job)
      : service_client{self, job}, link{self, std::move(to_node), channels} {}

  /// Takes the lock for a change. Throws if the session has ended.
  event_loop::guard enter() {
    event_loop::guard held = threads.lock();
    if (ended) throw_failure(*ended);
    threads.touch();
    pass_on_drops();
    return held;
  }

  /// Waits until all frames for `to` (by default the node) have left this process. False after `limit`.
  bool flush(event_loop::guard& held, endpoint to = {}, timeout limit = {}) {
    const auto is_flushed = [&] { return !link.has_backlog(to); };
    return is_flushed() || threads.spin_until(held, is_flushed) ||
           threads.sleep_until(held, is_flushed, deadline_after(limit));
  }

  // Call these under the lock.
  /// Has the store start to fetch a value that lies on another node, and is about to be read.
  void prefetch(const value& stored) {
    if (is_stored_elsewhere(stored, self().node))
      link.send(local(port::store), blob_expected{stored.blob->id, stored.size});
  }
  std::uint32_t depth() const { return role ? role->depth() : 0; }
  call_parent parent() const {
    return this_call ? this_call->as_parent() : role ? role->served().likely_parent() : call_parent{};
  }
  call_origin origin() const { return {self(), job(), depth(), true, parent()}; }

  channel_multiplexer channels{*this};
  node_link link;
  object_table objects{link, [this] { channels.sockets().wake(); }};
  worker_role* role = nullptr;  ///< Null in a program.
  std::optional<failure> ended;
  event_loop threads{*this, channels};

private:
  virtual void pass_on_drops() = 0;
};

}  // namespace troupe::detail
