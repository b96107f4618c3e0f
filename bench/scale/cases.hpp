#pragma once

#include <cstdint>
#include <string_view>

#include "meter.hpp"

namespace troupe::bench {

void slow_reader();
void fan_in();
void rounds_of_three();
void divide_and_join();

void many_connections();

void overload();
void slow_clients();
void batching();

void huge_graph();
void shared_graph();

/// Does that many tasks, actors, DAG nodes, rows or edges, and prints the seconds that they took.
void grow(std::string_view what, std::int64_t count);

}  // namespace troupe::bench
