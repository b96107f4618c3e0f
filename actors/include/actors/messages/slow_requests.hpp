#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "base/ids.hpp"

namespace troupe::detail {

/// One call of a request.
struct traced_step {
  std::string function{};
  std::string deployment{};  ///< Empty for a task.
  endpoint worker{};         ///< None if it was not answered.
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
  std::chrono::nanoseconds took{};  ///< From its first byte until its response was ready.
  std::vector<traced_step> steps{};
};

/// The slowest requests of each recent version. One gives way to any that began an hour later.
class slow_requests {
public:
  bool wants(int version, std::chrono::nanoseconds took) const;
  void add(request_trace trace);
  /// The newest version first, and then the slowest.
  std::vector<request_trace> all() const;

private:
  std::map<int, std::vector<request_trace>, std::greater<>> by_version_;
};

}  // namespace troupe::detail
