#pragma once

#include "meter.hpp"

namespace troupe::bench {

void sample_2hop(const meter& m);
void uncached_features(const meter& m);
void graph_inputs(const meter& m);
void epoch(const meter& m);
void graph_convert(const meter& m);

}  // namespace troupe::bench
