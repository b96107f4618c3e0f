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

}  // namespace troupe::detail
