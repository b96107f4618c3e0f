#pragma once

#include <cstdint>
#include <string>

namespace troupe::bench {

/// What the load generator `wrk` saw.
struct wrk_report {
  double requests_per_second = 0;
  double p50_ms = 0;
  double p99_ms = 0;
  std::int64_t requests = 0;
  std::int64_t refused = 0;  ///< Of those: any status but 2xx and 3xx.
};

/// Runs it on one thread. Throws if it fails, or has a socket error.
wrk_report run_wrk(const std::string& url, int connections, int seconds);

}  // namespace troupe::bench
