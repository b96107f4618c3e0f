#pragma once

#include "meter.hpp"

namespace troupe::bench {

// Each also measures the plain calls that its target is stated against, so that one run gives the ratio.
void continuation_loop(const meter& m);
void fan_in(const meter& m);
void cache_hit(const meter& m);
void durable_counter(const meter& m);

}  // namespace troupe::bench
