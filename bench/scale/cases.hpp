#pragma once

#include <stdexcept>
#include <string>

namespace troupe::bench {

inline void require(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error{std::string{"expected that "} + claim};
}

void slow_reader();

void overload();
void slow_clients();
void batching();

void huge_graph();
void shared_graph();
void sample_remotely(int shards);
template <int Shards>
void remote_shards() {
  sample_remotely(Shards);
}

}  // namespace troupe::bench
