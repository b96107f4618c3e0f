#pragma once

#include "meter.hpp"

namespace troupe::bench {

void many_to_many(const meter& m);
void task_length(const meter& m);
void to_other_nodes(const meter& m);

}  // namespace troupe::bench
