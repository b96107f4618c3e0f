#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace troupe::detail {

struct named_thread {
  pid_t thread;
  std::string title;
};

/// Where each of these threads is. It may take a second, so hold no lock. One thread at a time may call it.
std::string read_stacks(const std::vector<named_thread>& threads);

}  // namespace troupe::detail
