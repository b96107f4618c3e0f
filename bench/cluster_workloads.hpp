#pragma once

#include "meter.hpp"

namespace troupe::bench {

void many_to_many(const meter& m);
void task_length(const meter& m);
void all_reduce(const meter& m);
void to_other_nodes(const meter& m);
/// Results of several sizes come from another node, 16 to each `get`, as a graph's shards or a shuffle give
/// them.
void result_sizes(const meter& m);

}  // namespace troupe::bench
