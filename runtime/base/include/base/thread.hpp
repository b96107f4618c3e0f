#pragma once

#include <system_error>
#include <thread>

#include "base/system.hpp"

namespace troupe::detail {

/// Throws `overloaded_error`, where `std::thread` would say only "Resource temporarily unavailable".
template <class Function>
std::thread start_thread(Function run) try {
  return std::thread{std::move(run)};
} catch (const std::system_error&) {
  throw_process_limit("start a thread");
}

// A worker that runs inside the program has its number in its thread's name. A name is all that a new thread
// inherits, so the threads that user code starts belong to the worker too.

void become_worker_thread(int number);
/// 0 for none.
int worker_of_this_thread();
/// Leaves the name as it is if that is a worker's.
void name_thread(std::thread& started, const char* name);

/// For a thread that runs user code, and may have been started by one that blocks all signals.
void unblock_signals();

}  // namespace troupe::detail
