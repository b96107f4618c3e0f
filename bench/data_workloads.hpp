#pragma once

#include "meter.hpp"

namespace troupe::bench {

void data_map(const meter& m);
void data_shuffle(const meter& m);
void data_first_batch(const meter& m);
void read_csv(const meter& m);

// These read the tables that contenders/sales.py has written.
void table_group(const meter& m);
void table_join(const meter& m);
void table_rewrite(const meter& m);

}  // namespace troupe::bench
