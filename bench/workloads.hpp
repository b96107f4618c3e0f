#pragma once

#include <span>
#include <string_view>

#include "meter.hpp"

namespace troupe::bench {

struct workload {
  std::string_view name;
  void (*run)(const meter&);
  /// It measures other processes or the bare machine, so this one must not have a node.
  bool runs_alone = false;
};

std::span<const workload> workloads();

/// What a `driver` does after `init`.
void run_first_task();

}  // namespace troupe::bench
