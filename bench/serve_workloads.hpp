#pragma once

#include "meter.hpp"

namespace troupe::bench {

void serve_handle(const meter& m);
void serve_http(const meter& m);

}  // namespace troupe::bench
