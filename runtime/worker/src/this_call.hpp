#pragma once

#include "core/calls/callee.hpp"
#include "troupe/errors.hpp"

namespace troupe::detail {

inline thread_local served_call* this_call = nullptr;
inline std::atomic<int> interrupting_signal = 0;

/// Adds its own lifetime to the time that this thread's call spent fetching arguments.
class fetch_timer {
public:
  fetch_timer() = default;
  fetch_timer(fetch_timer&&) = delete;
  ~fetch_timer() {
    if (this_call) this_call->phases.fetch_us += in_microseconds(steady::now() - began_);
  }

private:
  deadline began_ = steady::now();
};

/// A call stands for its thread, since a coroutine leaves that to other calls.
inline thread_token this_thread_token() {
  return this_call ? thread_token{this_call} : &this_call;
}

inline bool is_call_cancelled() {
  return this_call && this_call->cancelled;
}

inline void throw_if_cancelled() {
  if (is_call_cancelled()) throw cancelled_error{"the call was cancelled"};
}

}  // namespace troupe::detail
