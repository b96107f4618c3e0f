#pragma once

#include <deque>
#include <unordered_map>

#include "session.hpp"

namespace troupe::detail {

/// A worker's coroutines that wait for an object, and those that can go on. Use it under the session's lock.
class suspended_calls {
public:
  struct resumption {
    callee::running_call call;
    std::unique_ptr<resumable_call> coroutine;
    std::exception_ptr interruption{};
    buffer fetched{};  ///< Keeps the awaited value on this node.
  };

  suspended_calls(session& process, std::function<void()> on_ready)
      : session_{process}, on_ready_{std::move(on_ready)} {}

  void add(callee::running_call call, std::unique_ptr<resumable_call> coroutine, object awaited);
  void on_cancelled(const served_call& call);

  std::size_t size() const { return waiting_.size() + ready_.size(); }
  bool has_ready() const { return !ready_.empty(); }
  resumption take_ready();
  /// For a worker that ends. The coroutines are user code, so destroy them without the lock.
  std::deque<resumption> take_all();

private:
  struct waiting {
    resumption held;
    object awaited;
    wait_list::entry listed{};
  };

  void wake(const served_call& call, std::exception_ptr interruption, buffer fetched = {});

  session& session_;
  std::function<void()> on_ready_;
  /// A listener that outlives its wait finds the pointer expired.
  std::unordered_map<const served_call*, std::shared_ptr<waiting>> waiting_;
  std::deque<resumption> ready_;
};

}  // namespace troupe::detail
