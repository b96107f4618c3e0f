#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "base/ids.hpp"

namespace troupe::detail {

struct traced_step {
  std::string function{};
  std::string deployment{};  ///< Empty for a task.
  endpoint worker{};         ///< None if no worker answered the call.
  std::chrono::nanoseconds queue{};
  std::chrono::nanoseconds batch{};
  std::chrono::nanoseconds transfer{};
  std::chrono::nanoseconds run{};
};

struct request_trace {
  std::string id{};
  int version = 0;
  std::string route{};
  int status = 0;
  std::int64_t began_ns = 0;
  std::chrono::nanoseconds took{};  ///< From the first byte until the response was ready.
  std::vector<traced_step> steps{};
};

/// The slowest requests of each recent version. Adding a request drops any that began over an hour earlier.
class slow_requests {
public:
  bool wants(int version, std::chrono::nanoseconds took) const;
  void add(request_trace trace);
  /// Sorted by version, newest first, and then by duration, slowest first.
  std::vector<request_trace> all() const;

private:
  std::map<int, std::vector<request_trace>, std::greater<>> by_version_;
};

}  // namespace troupe::detail
